// bulkhead._native: the library's operations, one to one. bulkhead/_native.pyi has their types.
#include <nanobind/stl/optional.h>

#include "clients/python/native/host.h"
#include "clients/python/native/operation.h"
#include "clients/python/native/values.h"

namespace bulkhead::python {
namespace {

using namespace nb::literals;
using core::Blocking;

std::vector<std::string> readStrings(nb::handle list, const char* what) {
  std::vector<std::string> strings;
  for (const nb::handle item : list) strings.push_back(Utf8(item, what).string());
  return strings;
}

template <typename Map>
void readStringMap(nb::handle dict, const char* what, Map& map) {
  for (const auto [key, value] : nb::cast<nb::dict>(dict)) map[Utf8(key, what).string()] = Utf8(value, what).view();
}

Limits readLimits(nb::handle dict) {
  Limits limits;
  if (dict.is_none()) return limits;
  for (const auto [name, value] : nb::cast<nb::dict>(dict)) {
    core::setLimit(limits, Utf8(name, "a limit's name").view(), nb::cast<double>(value));
  }
  return limits;
}

/** From a `Spec` of _options.py. */
template <typename Options>
Options readOptions(nb::handle spec) {
  Options options;
  options.limits = readLimits(spec.attr("limits"));
  for (const auto [name, list] : nb::cast<nb::dict>(spec.attr("permissions"))) {
    core::permissionList(options.permissions, Utf8(name, "a permission").view()) = readStrings(list, "a permission");
  }
  options.cwd = Utf8(spec.attr("cwd"), "cwd").view();
  options.name = Utf8(spec.attr("name"), "name").view();
  readStringMap(spec.attr("env"), "each name and value in env", options.env);
  options.isNode = nb::cast<bool>(spec.attr("node"));
  options.isLive = nb::cast<bool>(spec.attr("live"));
  if (!spec.attr("files").is_none())
    readStringMap(spec.attr("files"), "each name in files, and contents that are not bytes,", options.files.emplace());
  if (const nb::object packages = spec.attr("packages"); !packages.is_none()) {
    options.packages = {.from = Utf8(packages[0], "the folder of packages").string(),
                        .allow = readStrings(packages[1], "a package's name")};
  }

  readStringMap(spec.attr("modules"), "each name and source in modules", options.modules);
  const nb::object host = spec.attr("host");
  options.host = makeHost(host);
  for (const nb::handle pair : nb::object(host.attr("signatures"))) {
    options.functions.push_back({Utf8(pair[0], "a host function's name").string(), nb::cast<bool>(pair[1])});
  }
  options.hasLoadModule = !host.attr("find_module").is_none();
  options.hasFetch = !host.attr("on_fetch").is_none();
  options.hasLog = !host.attr("on_log").is_none();
  return options;
}

constexpr auto kPlainData = [](const auto& data) { return toPython(data); };

/** A sandbox or template, which is closed when Python lets go of it. */
template <typename T>
class Owned {
 public:
  explicit Owned(std::shared_ptr<T> it) : it_(std::move(it)) {}
  Owned(Owned&&) = default;
  ~Owned() {
    if (it_) it_->close(nullptr);
  }

  const std::shared_ptr<T>& get() const { return it_; }

  nb::object close(Pending* pending) const {
    const auto start = [&](auto done, auto, const Blocking* blocking) { it_->close(std::move(done), blocking); };
    return perform<Outcome>(pending, start, kPlainData);
  }

 private:
  std::shared_ptr<T> it_;
};

using Sandbox = Owned<core::Sandbox>;
using Template = Owned<core::Template>;

constexpr auto kOwned = []<typename T>(const std::shared_ptr<T>& it) { return nb::cast(Owned<T>(it)); };

struct Runtime {
  const std::shared_ptr<core::Runtime>& get() const { return it; }
  std::shared_ptr<core::Runtime> it;
};

nb::object call(const std::shared_ptr<core::Callable>& target, core::Call::Kind kind, nb::handle name,
                nb::handle source, nb::handle value, nb::handle limits, nb::handle links, const Answerer* origin,
                uint32_t tag, Pending* pending) {
  const Utf8 nameText(name, kind == core::Call::kCall ? "a function's name" : "filename");
  const Utf8 sourceText(source, "source");
  core::Call call{.kind = kind, .name = nameText.view(), .source = sourceText.view(), .limits = readLimits(limits)};
  call.tag = tag;
  if (origin != nullptr) call.origin = &origin->reply;
  const size_t maxBytes = target->maxValueBytes(call.limits);
  std::optional<Encoded> encoded;
  if (!value.is_none()) call.value = encoded.emplace(encode(value, maxBytes, links)).get();

  const auto start = [&](auto done, std::stop_token stop, const Blocking* blocking) {
    call.stop = std::move(stop);
    target->call(call, std::move(done), blocking);
  };
  // A blocking call's arguments outlive it.
  const auto read = [sandbox = target.get(), maxBytes, links,
                     held = pending != nullptr ? share(links) : nullptr](core::Incoming& result) {
    try {
      return decode(result, maxBytes, links);
    } catch (const clone::CloneFault& error) {
      // The script's doing, so it is a SandboxError like all else that a script can cause.
      const bool isMalformed = error.kind() == clone::CloneFault::Kind::kMalformed;
      raise(toPython(isMalformed ? sandbox->unreadable(error.what())
                                 : core::CallFailure{.name = "DataCloneError", .message = error.what()}));
    }
  };
  try {
    return perform<core::Incoming>(pending, start, read);
  } catch (const std::logic_error&) {
    for (const core::Loan& loan : call.value.loans.value_or(std::vector<core::Loan>()))
      invoke(links.attr("release"), loan.link);
    throw;
  }
}

std::shared_ptr<core::Callable> targetOf(const Sandbox& self) { return self.get(); }
std::shared_ptr<core::Callable> targetOf(const Link& self) { return self.it; }

template <typename Target>
nb::class_<Target> bindCallable(nb::module_& module, const char* name) {
  const auto method = [](const Target& self, core::Call::Kind kind, nb::handle name, nb::handle source,
                         nb::handle value, nb::handle limits, nb::handle links, const Answerer* origin, uint32_t tag,
                         Pending* pending) {
    return call(targetOf(self), kind, name, source, value, limits, links, origin, tag, pending);
  };
  return nb::class_<Target>(module, name)
      .def("call", method, "kind"_a, "name"_a.none(), "source"_a.none(), "value"_a.none(), "limits"_a.none(), "links"_a,
           "origin"_a.none(), "tag"_a = 0, "pending"_a = nb::none());
}

nb::object file(const Sandbox& self, core::FileAction action, nb::handle name, nb::handle contents, Pending* pending) {
  const std::string path = Utf8(name, "a file's name").string();
  const Utf8 bytes(contents, "contents that are not bytes");
  const auto start = [&](auto done, auto, const Blocking* blocking) {
    self.get()->file(action, path, bytes.view(), std::move(done), blocking);
  };
  return perform<std::string>(pending, start, toBytes);
}

nb::object usage(const Sandbox& self, Pending* pending) {
  const auto start = [&](auto done, auto, const Blocking* blocking) { self.get()->usage(std::move(done), blocking); };
  return perform<Usage>(pending, start, kPlainData);
}

template <typename Parent>
nb::object spawn(const Parent& self, nb::handle spec, Pending* pending) {
  auto options = readOptions<core::SandboxOptions>(spec);
  const auto start = [&](auto done, std::stop_token stop, const Blocking* blocking) {
    options.stop = std::move(stop);
    self.get()->spawn(std::move(options), std::move(done), blocking);
  };
  return perform<std::shared_ptr<core::Sandbox>>(pending, start, kOwned);
}

nb::object makeTemplate(const Runtime& self, nb::handle spec, nb::handle setup, nb::handle filename, Pending* pending) {
  auto options = readOptions<core::TemplateOptions>(spec);
  options.setup = Utf8(setup, "setup").view();
  options.filename = Utf8(filename, "filename").view();
  const auto start = [&](auto done, std::stop_token stop, const Blocking* blocking) {
    options.stop = std::move(stop);
    self.it->makeTemplate(std::move(options), std::move(done), blocking);
  };
  return perform<std::shared_ptr<core::Template>>(pending, start, kOwned);
}

nb::object exec(const Runtime& self, nb::handle spec, nb::handle source, nb::handle input, nb::handle args,
                nb::handle filename, Pending* pending) {
  auto options = readOptions<core::ExecOptions>(spec);
  const Utf8 sourceText(source, "source");
  const Utf8 inputText(input, "stdin that is not bytes");
  options.source = sourceText.view();
  options.input = inputText.view();
  options.args = readStrings(args, "each of args");
  options.filename = Utf8(filename, "filename").view();
  const auto start = [&](auto done, std::stop_token stop, const Blocking* blocking) {
    options.stop = std::move(stop);
    self.it->exec(std::move(options), std::move(done), blocking);
  };
  return perform<ExecResult>(pending, start, kPlainData);
}

Runtime start(nb::handle program, std::optional<uint32_t> maxSandboxes, std::optional<uint32_t> maxQueue) {
  const StartOptions options{Utf8(program, "program").string(), maxSandboxes, maxQueue};
  const ReleasedGil released;
  return {core::Runtime::start(options)};
}

Runtime connect(nb::handle path) {
  const std::string text = Utf8(path, "path").string();
  const ReleasedGil released;
  return {core::Runtime::connect(text)};
}

void poll(const Runtime& self) {
  const Visit visit;
  self.it->poll();
  visit.raiseIfInterrupted();
}

void join(const Runtime& self) {
  const ReleasedGil released;
  self.it->join();
}

void serve(const Runtime& self, const Pending& until) {
  const ReleasedGil released;
  self.it->serve(until.stop.get_token());
}

/** Returns whether there is more to wait for. */
bool drain(const Runtime& self) {
  self.it->beginDraining();
  return self.it->isBusy();
}

/** nanobind makes a RuntimeError of the library's other exceptions. */
void translate(const std::exception_ptr& exception, void*) {
  try {
    std::rethrow_exception(exception);
  } catch (const clone::CloneFault& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const std::invalid_argument& error) {
    PyErr_SetObject(PyExc_ValueError, valueError(error.what()).ptr());
  }
}

}  // namespace

NB_MODULE(_native, module) {
  importPackage();
  // A program need not close what it holds before it exits.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  const auto pending = "pending"_a = nb::none();

  nb::class_<Pending>(module, "Pending").def(nb::init<nb::object>(), "done"_a).def("cancel", [](Pending& self) {
    self.stop.request_stop();
  });

  nb::enum_<core::Call::Kind>(module, "Kind")
      .value("RUN", core::Call::kRun)
      .value("LOAD", core::Call::kLoad)
      .value("EVAL", core::Call::kEval)
      .value("CALL", core::Call::kCall)
      .value("INVOKE", core::Call::kInvoke)
      .value("PULL", core::Call::kPull)
      .value("CANCEL", core::Call::kCancel);

  nb::enum_<core::FileAction>(module, "FileAction")
      .value("READ", core::FileAction::kRead)
      .value("WRITE", core::FileAction::kWrite)
      .value("LIST", core::FileAction::kList)
      .value("REMOVE", core::FileAction::kRemove);

  bindReply(module);

  bindCallable<Link>(module, "Link");

  bindCallable<Sandbox>(module, "Sandbox")
      .def("file", file, "action"_a, "name"_a.none(), "contents"_a.none(), pending)
      .def("usage", usage, pending)
      .def("close", &Sandbox::close, pending)
      .def("is_closed", [](const Sandbox& self) { return self.get()->isClosed(); });

  nb::class_<Template>(module, "Template")
      .def("spawn", spawn<Template>, "spec"_a, pending)
      .def("close", &Template::close, pending);

  nb::class_<Runtime>(module, "Runtime")
      .def("spawn", spawn<Runtime>, "spec"_a, pending)
      .def("template", makeTemplate, "spec"_a, "setup"_a.none(), "filename"_a.none(), pending)
      .def("exec", exec, "spec"_a, "source"_a.none(), "stdin"_a.none(), "args"_a, "filename"_a.none(), pending)
      .def("poll", poll)
      .def("serve", serve, "until"_a)
      .def("drain", drain)
      .def("stats", [](const Runtime& self) { return toPython(self.it->stats()); })
      .def("spin", [](const Runtime& self) { return self.it->spin(); })
      .def("fileno", [](const Runtime& self) { return self.it->descriptor(); })
      .def("pid", [](const Runtime& self) { return self.it->pid(); })
      .def("close", [](const Runtime& self) { self.it->close(); })
      .def("join", join);

  module.def("start", start, "program"_a, "max_sandboxes"_a.none(), "max_queue"_a.none());
  module.def("connect", connect, "path"_a);
}

}  // namespace bulkhead::python
