#include "clients/node/addon/host.h"

#include "clients/node/addon/boundary.h"
#include "clients/node/addon/records.h"
#include "clients/node/addon/state.h"

namespace bulkhead::addon {
namespace {

class JsHost final : public core::Host {
 public:
  JsHost(Napi::Object host, const std::shared_ptr<Loop>& loop)
      : env_(host.Env()),
        loop_(loop),
        host_(Napi::Weak(host)),
        call_(Napi::Persistent(host.Get("call").As<Napi::Function>())),
        questions_(State::of(env_).questions) {}

  ~JsHost() override {
    std::erase_if(*questions_, [this](const auto& entry) { return entry.second.host == this; });
  }

  void call(core::Callee callee, core::Incoming& arguments, core::Reply reply) override {
    ask(call_, reply, [&](size_t maxBytes) {
      // src/host.ts takes this apart.
      const double both = (4.0 * callee.index) + std::to_underlying(callee.kind);
      return std::pair(Napi::Value::From(env_, both),
                       toParcel(env_, arguments, maxBytes, arguments.links ? loop_.lock() : nullptr));
    });
  }

  void loadModule(std::string_view name, core::Reply reply) override {
    ask("loadModule", reply, [&](size_t) { return std::pair(toJs(env_, name), env_.Undefined()); });
  }

  void log(uint32_t tag, std::string_view level, std::string_view text) override { tell("log", tag, level, text); }
  void release(uint32_t link) override { tell("release", link); }
  void end() override { tell("end"); }

 private:
  static Napi::Function find(Napi::Object host, const char* name) { return host.Get(name).As<Napi::Function>(); }
  static Napi::Function find(Napi::Object /*host*/, const Napi::FunctionReference& kept) { return kept.Value(); }

  void invoke(const auto& method, std::initializer_list<napi_value> arguments) {
    // If it has been collected, its sandbox is about to be closed.
    if (const Napi::Object host = host_.Value(); !host.IsEmpty()) find(host, method).Call(host, arguments);
  }

  Napi::Value toArgument(uint32_t number) const { return Napi::Value::From(env_, number); }
  Napi::Value toArgument(std::string_view text) const { return toJs(env_, text); }

  void tell(const char* method, auto... arguments) try {
    const Napi::HandleScope scope(env_);
    invoke(method, {toArgument(arguments)...});
  } catch (const Napi::Error&) {  // NOLINT(bugprone-empty-catch): as in `ask`, no JavaScript can run to report it.
  }

  void ask(const auto& method, const core::Reply& reply, const auto& makeArguments) try {
    const Napi::HandleScope scope(env_);
    const size_t maxBytes = reply.maxValueBytes();
    const auto [first, second] = makeArguments(maxBytes);
    const int64_t ticket = ++State::of(env_).lastTicket;
    questions_->emplace(ticket, Question{this, reply});
    invoke(method, {Napi::Value::From(env_, ticket), Napi::Value::From(env_, reply.isBlocking()),
                    Napi::Value::From(env_, maxBytes), toArgument(reply.tag()), first, second});
  } catch (const clone::CloneFault& error) {
    if (error.kind() == clone::CloneFault::Kind::kMalformed) return reply.unreadable(error.what());
    reply.fail("DataCloneError", error.what(), nullptr);
  } catch (const Napi::Error&) {
    // The stack is full, or the worker thread is being terminated.
    reply.fail(nullptr);
  }

  Napi::Env env_;
  /** Weak, since that holds the runtime, which holds this. */
  std::weak_ptr<Loop> loop_;
  Napi::ObjectReference host_;
  /** Looked up once, since it is the hot one. It is the class's, and so does not keep `host_` alive. */
  Napi::FunctionReference call_;
  std::shared_ptr<Questions> questions_;
};

/** The first argument is a ticket, which is void once its sandbox has ended. It stays good if `give` throws. */
void answer(const Napi::CallbackInfo& info, const auto& give) {
  Questions& questions = *State::of(info.Env()).questions;
  const int64_t ticket = info[0].As<Napi::Number>();
  const auto question = questions.find(ticket);
  if (question == questions.end()) return;
  give(core::Reply(question->second.reply));
  questions.erase(ticket);
}

Napi::Value hasRoom(const Napi::CallbackInfo& info) {
  const Questions& questions = *State::of(info.Env()).questions;
  const auto question = questions.find(info[0].As<Napi::Number>());
  return Napi::Boolean::New(info.Env(), question != questions.end() && question->second.reply.hasRoom());
}

/** The ticket is void until the callback runs, so that nothing is left if it never does. */
void onRoom(const Napi::CallbackInfo& info) {
  const std::shared_ptr<Questions>& questions = State::of(info.Env()).questions;
  auto question = questions->extract(info[0].As<Napi::Number>().Int64Value());
  if (!question) return;
  const core::Reply reply = question.mapped().reply;
  reply.onRoom([questions, question = std::move(question), reply,
                give = Napi::Persistent(info[1].As<Napi::Function>())] mutable {
    questions->insert(std::move(question));
    try {
      const Napi::HandleScope scope(give.Env());
      give.Call({});
    } catch (const Napi::Error&) {
      reply.fail(nullptr);
    }
  });
}

void answerValue(const Napi::CallbackInfo& info) {
  Tapes& tapes = State::of(info.Env()).tapes;
  answer(info, [&](const core::Reply& reply) { reply.value({tapes.toClone(info[1])->bytes(), toLoans(info[1])}); });
}

void answerModule(const Napi::CallbackInfo& info) {
  answer(info, [&](const core::Reply& reply) {
    info[1].IsUndefined() ? reply.module({}) : reply.module(info[1].As<Napi::String>().Utf8Value());
  });
}

void whenAbandoned(const Napi::CallbackInfo& info) {
  const Questions& questions = *State::of(info.Env()).questions;
  const auto question = questions.find(info[0].As<Napi::Number>());
  if (question == questions.end()) return;
  question->second.reply.whenAbandoned([tell = Napi::Persistent(info[1].As<Napi::Function>())] {
    try {
      const Napi::HandleScope scope(tell.Env());
      tell.Call({});
    } catch (const Napi::Error&) {  // NOLINT(bugprone-empty-catch): as in `ask`.
    }
  });
}

void answerError(const Napi::CallbackInfo& info) {
  answer(info, [&](const core::Reply& reply) {
    if (info[2].IsUndefined()) return reply.fail(toCause(info[1]));
    const Tapes::Clone fields = info[4].IsNull() ? Tapes::Clone() : State::of(info.Env()).tapes.toClone(info[4]);
    reply.fail(info[2].ToString().Utf8Value(), info[3].ToString().Utf8Value(), toCause(info[1]),
               fields ? fields->bytes() : Bytes());
  });
}

}  // namespace

std::shared_ptr<core::Host> createHost(Napi::Object host, const std::shared_ptr<Loop>& loop) {
  return std::make_shared<JsHost>(host, loop);
}

void exportAnswers(Napi::Object exports) {
  define<hasRoom>(exports, "hasRoom");
  define<onRoom>(exports, "onRoom");
  define<answerValue>(exports, "answerValue");
  define<answerModule>(exports, "answerModule");
  define<whenAbandoned>(exports, "whenAbandoned");
  define<answerError>(exports, "answerError");
}

}  // namespace bulkhead::addon
