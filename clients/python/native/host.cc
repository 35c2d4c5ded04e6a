#include "clients/python/native/host.h"

#include "clients/python/native/operation.h"
#include "clients/python/native/values.h"

namespace bulkhead::python {
namespace {

using namespace nb::literals;
using core::Reply;

class PythonHost final : public core::Host {
 public:
  explicit PythonHost(nb::handle host) : host_(share(host)), call_(share(nb::getattr(host, "call"))) {}

  void call(core::Callee callee, core::Incoming& arguments, Reply reply) override {
    Visit::callBack([&] {
      nb::object list;
      try {
        list = decode(arguments, reply.maxValueBytes(), host());
      } catch (const clone::CloneFault& error) {
        if (error.kind() == clone::CloneFault::Kind::kMalformed) return reply.unreadable(error.what());
        return reply.fail("DataCloneError", error.what(), nullptr);
      }
      if (!PyList_CheckExact(list.ptr())) return reply.unreadable("the arguments are not an array");
      invoke(call_.get(), std::to_underlying(callee.kind), callee.index, list, reply.tag(),
             Answerer{reply, nb::borrow(host())});
    });
  }

  void loadModule(std::string_view name, Reply reply) override {
    Visit::callBack(
        [&] { invoke(host().attr("load_module"), toStr(name), reply.tag(), Answerer{reply, nb::borrow(host())}); });
  }

  void log(uint32_t tag, std::string_view level, std::string_view text) override {
    Visit::callBack([&] { invoke(host().attr("log"), tag, toStr(level), toStr(text)); });
  }

  void release(uint32_t link) override {
    Visit::callBack([&] { invoke(host().attr("release"), link); });
  }

  void end() override {
    Visit::callBack([&] {
      // A sandbox may be collected while an exception is on its way.
      const nb::error_scope pending;
      invoke(host().attr("end"));
    });
  }

 private:
  nb::handle host() const { return host_.get(); }

  std::shared_ptr<PyObject> host_;
  /** The one method that is worth looking up only once. */
  std::shared_ptr<PyObject> call_;
};

/** Calls a function when a signal is stopped, for as long as it lives. */
class Watch {
 public:
  Watch(const Answerer& answerer, nb::handle tell)
      : callback_(std::in_place, answerer.reply.signal(), [tell = share(tell)] {
          // It may let go of this.
          Visit::callBack([own = tell] { invoke(own.get()); });
        }) {}
  Watch(const Watch&) = delete;
  ~Watch() {
    // That waits for the callback, which may be waiting for the GIL.
    const ReleasedGil released;
    callback_.reset();
  }

 private:
  std::optional<std::stop_callback<std::function<void()>>> callback_;
};

void answerValue(const Answerer& self, nb::handle value) {
  self.reply.value(encode(value, self.reply.maxValueBytes(), self.links).get());
}

void answerModule(const Answerer& self, nb::handle source) {
  if (source.is_none()) return self.reply.module(std::nullopt);
  self.reply.module(Utf8(source, "a module's source").view());
}

/** Leaves out those that cannot cross. */
clone::CloneWriter encodeFields(nb::handle fields, size_t room, nb::handle links) {
  const nb::dict kept;
  for (const auto [name, value] : fields.is_none() ? nb::dict() : nb::cast<nb::dict>(fields)) {
    try {
      room -= encodePlain(nb::make_tuple(name, value), room, links).bytes().size();
      kept[name] = value;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the error matters more than one of its fields.
    }
  }
  return encodePlain(kept, SIZE_MAX, links);
}

auto toCallback(nb::handle function) {
  return [function = share(function)] { Visit::callBack([&] { invoke(function.get()); }); };
}

void answerError(const Answerer& self, nb::handle cause, nb::handle name, nb::handle message, nb::handle fields) {
  const Reply& reply = self.reply;
  if (name.is_none()) return reply.fail(share(cause));
  reply.fail(Utf8(name, "name").view(), Utf8(message, "message").view(), share(cause),
             encodeFields(fields, reply.maxValueBytes(), self.links).bytes());
}

}  // namespace

std::shared_ptr<core::Host> makeHost(nb::handle host) { return std::make_shared<PythonHost>(host); }

void bindReply(nb::module_& module) {
  nb::class_<Watch>(module, "Watch").def(nb::init<const Answerer&, nb::handle>(), "reply"_a, "tell"_a);
  nb::class_<Answerer>(module, "Reply")
      .def("defer", [](const Answerer& self) { self.reply.defer(); })
      .def("has_room", [](const Answerer& self) { return self.reply.hasRoom(); })
      .def("max_value_bytes", [](const Answerer& self) { return self.reply.maxValueBytes(); })
      .def(
          "on_room", [](const Answerer& self, nb::handle give) { self.reply.onRoom(toCallback(give)); }, "give"_a)
      .def(
          "when_abandoned", [](const Answerer& self, nb::handle tell) { self.reply.whenAbandoned(toCallback(tell)); },
          "tell"_a)
      .def("value", answerValue, "value"_a.none())
      .def("module", answerModule, "source"_a.none())
      .def("fail", answerError, "cause"_a, "name"_a = nb::none(), "message"_a = nb::none(), "fields"_a = nb::none());
}

}  // namespace bulkhead::python
