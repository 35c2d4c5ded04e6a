#include "clients/cpp/api/host.h"

#include "bulkhead/errors.h"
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

void answer(const core::Reply& reply, const FetchResponse& response) { reply.response(response); }

void answer(const core::Reply& reply, const Value& value) {
  try {
    clone::CloneWriter writer(reply.maxValueBytes());
    clone::write(writer, value);
    reply.value(writer.bytes());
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

/** Has `give` answer with `value`, once there is room. */
template <typename T>
void giveWhenRoom(const std::shared_ptr<Promised>& promised, const T& value,
                  void (*give)(const core::Reply&, const T&)) {
  if (promised->isAnswered.exchange(true)) return;
  if (promised->reply().hasRoom()) return give(promised->reply(), value);
  promised->reply().onRoom([promised, value, give] { give(promised->reply(), value); });
}

/** Gives `function` a Reply. An exception of its own comes before the loss of that. */
template <typename T, typename Function, typename Argument>
void callWithReply(const Function& function, const Argument& argument, core::Reply reply) {
  const auto promised = std::make_shared<Promised>(std::move(reply));
  failIfThrows(promised->reply(), [&] {
    function(argument,
             Reply<T>{.resolve = [promised](const T& value) { giveWhenRoom<T>(promised, value, answer); },
                      .reject = [promised](std::exception_ptr error) { giveWhenRoom(promised, error, fail); }});
  });
}

class FunctionHost final : public core::Host {
 public:
  /** Takes the functions out of `given`, and lists them in `listed`. */
  template <typename Options>
  FunctionHost(Options& given, std::vector<core::HostFunction>& listed)
      : loadModule_(std::move(given.loadModule)), fetch_(std::move(given.fetch)), onLog_(std::move(given.onLog)) {
    const auto take = [&](auto& from, auto& into, bool isAsync) {
      for (auto& [name, function] : from) {
        if (!function) throw std::invalid_argument("the host function \"" + name + "\" is empty");
        listed.emplace_back(name, isAsync);
        into.push_back(std::move(function));
      }
    };
    take(given.host, functions_, false);
    take(given.asyncHost, asyncFunctions_, true);
  }

  void call(size_t function, Bytes arguments, core::Reply reply) override {
    Value list;
    try {
      list = clone::decode(arguments, reply.maxValueBytes());
    } catch (const clone::CloneFault& error) {
      if (error.kind() == clone::CloneFault::Kind::kMalformed) return reply.unreadable(error.what());
      return reply.fail(errorNameOf(error), error.what(), nullptr);
    }
    if (!list.is<Arguments>()) return reply.unreadable("its arguments are no array");
    if (function < functions_.size()) {
      failIfThrows(reply, [&] { answer(reply, functions_[function](list.asArray())); });
    } else {
      callWithReply<Value>(asyncFunctions_[function - functions_.size()], list.asArray(), std::move(reply));
    }
  }

  void loadModule(std::string_view name, core::Reply reply) override {
    failIfThrows(reply, [&] { reply.module(loadModule_(name)); });
  }

  void fetch(FetchRequest request, core::Reply reply) override {
    callWithReply<FetchResponse>(fetch_, request, std::move(reply));
  }

  void log(std::string_view level, std::string_view text) noexcept override { onLog_(level, text); }

 private:
  std::vector<HostFunctions::mapped_type> functions_;
  std::vector<AsyncHostFunctions::mapped_type> asyncFunctions_;
  ModuleLoader loadModule_;
  Fetch fetch_;
  LogHandler onLog_;
};

/** The user's options repeat their fields, since designated initializers do not reach into a base. */
template <typename Options>
void convert(Options& given, core::SandboxOptions& options) {
  options.limits = given.limits;
  options.permissions = std::move(given.permissions);
  options.cwd = std::move(given.cwd);
  options.env = std::move(given.env);
  options.name = std::move(given.name);
  options.stop = std::move(given.stop);
  options.modules = std::move(given.modules);
  options.hasLoadModule = static_cast<bool>(given.loadModule);
  options.hasFetch = static_cast<bool>(given.fetch);
  options.hasLog = static_cast<bool>(given.onLog);
  options.host = std::make_shared<FunctionHost>(given, options.functions);
}

}  // namespace

core::SandboxOptions toCore(SandboxOptions options) {
  core::SandboxOptions converted;
  convert(options, converted);
  return converted;
}

core::TemplateOptions toCore(TemplateOptions options) {
  core::TemplateOptions converted;
  convert(options, converted);
  converted.setup = std::move(options.setup);
  converted.filename = std::move(options.filename);
  return converted;
}

std::string errorNameOf(const clone::CloneFault& error) {
  return error.kind() == clone::CloneFault::Kind::kLimit ? "RangeError" : "DataCloneError";
}

}  // namespace bulkhead::inline client
