#include "clients/cpp/api/host.h"

#include <algorithm>

#include "bulkhead/bulkhead.h"
#include "clients/cpp/clone/tree.h"

namespace bulkhead::inline client {
namespace {

/** Leaves out those that cannot cross. */
std::vector<uint8_t> encodeFields(const Value::Object& fields, size_t room) {
  Value::Object kept;
  for (const auto& field : fields) {
    try {
      room -= clone::encode(Value::Object{field}, room).size();
      kept.push_back(field);
    } catch (const clone::CloneFault&) {  // NOLINT(bugprone-empty-catch)
      // The error matters more than one of its fields.
    }
  }
  return clone::encode(kept);
}

void fail(const core::Reply& reply, const std::exception_ptr& error) {
  core::Cause cause = std::make_shared<std::exception_ptr>(error);
  try {
    if (error) std::rethrow_exception(error);
    reply.fail(std::move(cause));
  } catch (const HostError& told) {
    reply.fail(told.name(), told.what(), std::move(cause), encodeFields(told.fields(), reply.maxValueBytes()));
  } catch (...) {
    reply.fail(std::move(cause));
  }
}

template <typename Action>
void failIfThrows(const core::Reply& reply, Action action) {
  try {
    action();
  } catch (...) {
    fail(reply, std::current_exception());
  }
}

CloneError toPublicError(const clone::CloneFault& fault) {
  const bool isLimit = fault.kind() == clone::CloneFault::Kind::kLimit;
  return {isLimit ? CloneError::Kind::kLimit : CloneError::Kind::kUnsupported, fault.what()};
}

Value toValue(const Value& value) { return value; }

Value toValue(const FetchResponse& response) {
  const auto toBytes = [](const std::string& text) { return Value(Value::Bytes(text.begin(), text.end())); };
  Value body = response.body ? toBytes(*response.body) : nullptr;
  if (response.nextChunk)
    body = Value::Stream{[next = response.nextChunk, toBytes] { return next().transform(toBytes); }};
  return Value::Response{response.status, response.statusText, response.headers, std::move(body)};
}

void answer(Linker& linker, const core::Reply& reply, const Value& value) {
  try {
    clone::CloneWriter writer(reply.maxValueBytes());
    reply.value(linker.write(writer, value, reply.maxValueBytes()));
  } catch (const clone::CloneFault& error) {
    const auto cause = std::make_exception_ptr(toPublicError(error));
    reply.fail(errorNameOf(error), error.what(), std::make_shared<std::exception_ptr>(cause));
  }
}

/** Fails the host call when it is destroyed, which does nothing to one that has been answered. */
class Promised {
 public:
  explicit Promised(core::Reply reply) : reply_(std::move(reply)) {}
  Promised(const Promised&) = delete;
  ~Promised() { reply_.fail(nullptr); }

  const core::Reply& reply() const { return reply_; }

  /** The first answer counts, also while it waits for room. */
  std::atomic<bool> isAnswered = false;

 private:
  core::Reply reply_;
};

/** Has `give` answer, once there is room. */
void giveWhenRoom(const std::shared_ptr<Promised>& promised, std::function<void(const core::Reply&)> give) {
  if (promised->isAnswered.exchange(true)) return;
  if (promised->reply().hasRoom()) return give(promised->reply());
  promised->reply().onRoom([promised, give = std::move(give)] { give(promised->reply()); });
}

/** Gives `function` a Reply. An exception of its own comes before the loss of that. */
template <typename T, typename Function, typename Argument>
void callWithReply(const Function& function, const Argument& argument, const std::shared_ptr<Linker>& linker,
                   const core::Reply& reply) {
  const auto promised = std::make_shared<Promised>(reply);
  const auto resolve = [promised, linker](const T& value) {
    giveWhenRoom(promised, [linker, value = toValue(value)](const core::Reply& own) { answer(*linker, own, value); });
  };
  const auto reject = [promised](const std::exception_ptr& error) {
    giveWhenRoom(promised, [error](const core::Reply& own) { fail(own, error); });
  };
  failIfThrows(reply, [&] { function(argument, Reply<T>{.resolve = resolve, .reject = reject}); });
}

class FunctionHost final : public core::Host {
 public:
  /** Takes the functions out of `given`, and lists them in `listed`. */
  template <typename Options>
  FunctionHost(Options& given, std::vector<core::HostFunction>& listed, std::shared_ptr<Linker> linker)
      : linker_(std::move(linker)), loadModule_(std::move(given.loadModule)), fetch_(std::move(given.fetch)) {
    if constexpr (requires { given.onLog; }) onLog_ = std::move(given.onLog);
    const auto take = [&](auto& from, auto& into, bool isAsync) {
      for (auto& [name, function] : from) {
        if (!function) throw std::invalid_argument("the host function \"" + name + "\" is empty");
        std::ranges::replace(listed.emplace_back(name, isAsync).name, '.', '\0');
        into.push_back(std::move(function));
      }
    };
    take(given.host, functions_, false);
    take(given.asyncHost, asyncFunctions_, true);
  }

  void call(core::Callee callee, core::Incoming& arguments, core::Reply reply) override {
    Value list;
    try {
      list = linker_->read(arguments, reply.maxValueBytes());
    } catch (const clone::CloneFault& error) {
      if (error.kind() == clone::CloneFault::Kind::kMalformed) return reply.unreadable(error.what());
      return reply.fail(errorNameOf(error), error.what(), nullptr);
    }
    if (!list.is<Arguments>()) return reply.unreadable("its arguments are no array");
    const core::Reply* outer = std::exchange(Linker::origin, &reply);
    failIfThrows(reply, [&] { serve(callee, list, reply); });
    Linker::origin = outer;
  }

  void loadModule(std::string_view name, core::Reply reply) override {
    failIfThrows(reply, [&] { reply.module(loadModule_(name)); });
  }

  void log(uint32_t /*tag*/, std::string_view level, std::string_view text) noexcept override { onLog_(level, text); }
  void release(uint32_t link) override { linker_->release(link); }
  void end() override { linker_->end(); }

 private:
  void serve(core::Callee callee, const Value& list, const core::Reply& reply) {
    const Arguments& arguments = list.asArray();
    switch (callee.kind) {
      case core::Callee::kFunction:
        if (callee.index < functions_.size()) return answer(*linker_, reply, functions_[callee.index](arguments));
        return callWithReply<Value>(asyncFunctions_[callee.index - functions_.size()], arguments, linker_, reply);
      case core::Callee::kLentFunction:
        return answer(*linker_, reply, linker_->find(callee.index).as<Value::Function>().call(arguments));
      case core::Callee::kLentStream:
        return pull(callee.index, reply);
      case core::Callee::kFetch:
        return fetch(list[size_t{0}].getIf<Value::Request>(), reply);
    }
  }

  void pull(uint32_t link, const core::Reply& reply) {
    const Value stream = linker_->find(link);
    const std::optional<Value> chunk = stream.isUndefined() ? std::nullopt : stream.as<Value::Stream>().next();
    if (!chunk) linker_->forget(link);
    Value::Array list;
    if (chunk) list.push_back(*chunk);
    answer(*linker_, reply, std::move(list));
  }

  void fetch(const Value::Request* given, const core::Reply& reply) {
    if (given == nullptr || given->body.is<Value::Stream>()) return reply.unreadable("it is no request");
    FetchRequest request{.method = given->method, .url = given->url, .headers = given->headers};
    if (!given->body.isNull()) request.body = readBody(given->body);
    callWithReply<FetchResponse>(fetch_, request, linker_, reply);
  }

  std::shared_ptr<Linker> linker_;
  std::vector<HostFunctions::mapped_type> functions_;
  std::vector<AsyncHostFunctions::mapped_type> asyncFunctions_;
  ModuleLoader loadModule_;
  Fetch fetch_;
  LogHandler onLog_;
};

/** The user's options repeat their fields, since designated initializers do not reach into a base. */
template <typename Options>
void convert(Options& given, core::SandboxOptions& options,
             std::shared_ptr<Linker> linker = std::make_shared<Linker>()) {
  options.isNode = given.node;
  options.files = std::move(given.files);
  options.packages = std::move(given.packages);
  options.limits = given.limits;
  options.permissions = std::move(given.permissions);
  options.cwd = std::move(given.cwd);
  options.env = std::move(given.env);
  options.name = std::move(given.name);
  options.stop = std::move(given.stop);
  options.modules = std::move(given.modules);
  options.hasLoadModule = static_cast<bool>(given.loadModule);
  options.hasFetch = static_cast<bool>(given.fetch);
  if constexpr (requires { given.onLog; }) options.hasLog = static_cast<bool>(given.onLog);
  options.host = std::make_shared<FunctionHost>(given, options.functions, std::move(linker));
}

}  // namespace

core::SandboxOptions toCore(SandboxOptions options, std::shared_ptr<Linker> linker) {
  core::SandboxOptions converted;
  convert(options, converted, std::move(linker));
  converted.isLive = options.live;
  return converted;
}

core::TemplateOptions toCore(TemplateOptions options) {
  core::TemplateOptions converted;
  convert(options, converted);
  converted.setup = std::move(options.setup);
  converted.filename = std::move(options.filename);
  return converted;
}

core::ExecOptions toCore(std::string_view source, const ExecOptions& options) {
  core::ExecOptions converted;
  ExecOptions copy = options;
  convert(copy, converted);
  converted.source = source;
  converted.input = options.input;
  converted.filename = options.filename;
  converted.args = options.args;
  return converted;
}

std::stop_token callSignal() {
  if (Linker::origin == nullptr) throw std::logic_error("callSignal() is only for a host function");
  return Linker::origin->signal();
}

}  // namespace bulkhead::inline client
