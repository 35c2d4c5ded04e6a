// The functions that src/native.ts declares.
#include <ctime>

#include "clients/node/addon/boundary.h"
#include "clients/node/addon/handles.h"
#include "clients/node/addon/host.h"
#include "clients/node/addon/records.h"
#include "clients/node/addon/state.h"

namespace bulkhead::addon {
namespace {

using Info = const Napi::CallbackInfo&;

template <typename T>
Napi::Value wrap(Napi::Env env, T value) {
  return Napi::External<T>::New(env, new T(std::move(value)), [](Napi::Env, T* held) { delete held; });
}

/** Node-API refuses whatever could run a script once its worker thread has been told to end. */
bool isTerminating(napi_env env) {
  napi_value value = nullptr;
  return napi_get_undefined(env, &value) != napi_ok || napi_coerce_to_bool(env, value, &value) != napi_ok;
}

/**
 * Has `begin` start an operation, and gives the last argument the converted result or a SandboxError. If that argument
 * is undefined it blocks, and returns the same. The first argument is a handle, which is not collected meanwhile.
 */
template <typename T>
Napi::Value perform(Loop& loop, Info info, const auto& begin, auto convert) {
  const Napi::Env env = info.Env();
  const Napi::Value done = info[info.Length() - 1];
  const auto settle = [env, convert](core::Result<T>& result) -> Napi::Value {
    return result ? Napi::Value(convert(env, *result)) : toJs(env, result.error());
  };
  // The core's callbacks must not throw. JavaScript does only if the stack is full, or its thread is being terminated.
  if (!done.IsUndefined() && loop.runtime()) {
    auto onResult = [env, settle, callback = Napi::Persistent(done.As<Napi::Function>()),
                     handle = Napi::Persistent(info[0].As<Napi::Object>())](core::Result<T>&& result) {
      const Napi::HandleScope scope(env);
      try {
        callback.Call({settle(result)});
      } catch (const Napi::Error& error) {
        napi_fatal_exception(env, error.Value());
      }
    };
    begin(std::move(onResult), nullptr);
    loop.keepAlive();
    return done;
  }
  Napi::Value settled;
  std::exception_ptr thrown;
  const auto onResult = [&](core::Result<T>&& result) {
    try {
      settled = settle(result);
    } catch (const Napi::Error&) {
      thrown = std::current_exception();
    }
  };
  const core::Blocking blocking{.isInterrupted = [env] { return isTerminating(env); }, .holdsUpAnswers = true};
  begin(onResult, &blocking);
  if (thrown) std::rethrow_exception(thrown);
  // A runtime that has gone has no loop to call `done` from, and nothing to wait for.
  return done.IsUndefined() ? settled : done.As<Napi::Function>().Call({settled});
}

constexpr auto kAsRecord = [](Napi::Env env, const auto& record) { return toJs(env, record); };

auto asHandle(const std::shared_ptr<Loop>& loop) {
  return [loop]<typename T>(Napi::Env env, const std::shared_ptr<T>& target) {
    if constexpr (std::same_as<T, core::Template>) {
      return Handle::create(env, {.loop = loop, .origin = target});
    } else {
      return Handle::create(env, {.loop = loop, .callable = target, .sandbox = target.get()});
    }
  };
}

/** Runs `work` on Node's thread pool, and resolves with what `finish` makes of that. */
template <typename Work, typename Finish>
Napi::Value inBackground(Napi::Env env, Work work, Finish finish) {
  struct Worker : Napi::AsyncWorker {
    Worker(Napi::Env env, Work work, Finish finish)
        : AsyncWorker(env, "BULKHEAD"), work(std::move(work)), finish(std::move(finish)), deferred(env) {}

    void Execute() override { result = work(); }
    void OnOK() override { deferred.Resolve(finish(Env(), std::move(result))); }
    void OnError(const Napi::Error& error) override { deferred.Reject(error.Value()); }

    Work work;
    Finish finish;
    Napi::Promise::Deferred deferred;
    std::shared_ptr<core::Runtime> result;
  };
  auto* worker = new Worker(env, std::move(work), std::move(finish));
  worker->Queue();
  return worker->deferred.Promise();
}

Napi::Value adopt(Napi::Env env, std::shared_ptr<core::Runtime> runtime) {
  auto opened = Napi::Object::New(env);
  opened.Set("pid", runtime->pid());
  opened.Set("handle", wrap(env, std::make_shared<Loop>(env, std::move(runtime))));
  return opened;
}

const std::shared_ptr<Loop>& loopOf(Info info) { return unwrap<std::shared_ptr<Loop>>(info[0]); }

Napi::Value start(Info info) {
  const auto work = [options = toStartOptions(info[0].As<Napi::Object>())] { return core::Runtime::start(options); };
  return inBackground(info.Env(), work, adopt);
}

Napi::Value connect(Info info) {
  const auto work = [path = info[0].ToString().Utf8Value()] { return core::Runtime::connect(path); };
  return inBackground(info.Env(), work, adopt);
}

Napi::Value closeRuntime(Info info) {
  const std::shared_ptr<Loop> loop = loopOf(info);
  loop->runtime()->close();
  const auto join = [runtime = loop->runtime()] {
    runtime->join();
    return nullptr;
  };
  return inBackground(info.Env(), join, [loop](Napi::Env env, const auto&) {
    loop->drain();
    loop->release();
    return env.Undefined();
  });
}

Napi::Value spawnFrom(auto& source, const std::shared_ptr<Loop>& loop, Info info) {
  core::SandboxOptions options = toSandboxOptions(info[1].As<Napi::Object>(), loop);
  const auto begin = [&](auto done, auto blocking) { source.spawn(std::move(options), std::move(done), blocking); };
  return perform<std::shared_ptr<core::Sandbox>>(*loop, info, begin, asHandle(loop));
}

Napi::Value spawn(Info info) { return spawnFrom(*loopOf(info)->runtime(), loopOf(info), info); }

Napi::Value spawnCopy(Info info) {
  const auto& handle = unwrap<Handle>(info[0]);
  return spawnFrom(*handle.origin, handle.loop, info);
}

Napi::Value makeTemplate(Info info) {
  const auto& loop = loopOf(info);
  core::TemplateOptions options = toTemplateOptions(info[1].As<Napi::Object>(), loop);
  const auto begin = [&](auto done, auto blocking) {
    loop->runtime()->makeTemplate(std::move(options), std::move(done), blocking);
  };
  return perform<std::shared_ptr<core::Template>>(*loop, info, begin, asHandle(loop));
}

Napi::Value exec(Info info) {
  Loop& loop = *loopOf(info);
  core::ExecOptions options = toExecOptions(info[1].As<Napi::Object>(), loopOf(info));
  const auto begin = [&](auto done, auto blocking) {
    loop.runtime()->exec(std::move(options), std::move(done), blocking);
  };
  return perform<ExecResult>(loop, info, begin, kAsRecord);
}

/** The second argument is the function's name for a plain call, or the kind for one of a link, or else a record. */
Napi::Value call(Info info) {
  const auto& handle = unwrap<Handle>(info[0]);
  State& state = State::of(info.Env());
  Tapes& tapes = state.tapes;
  core::Call call;
  std::string name;
  std::string source;
  const auto toKind = [](Napi::Value kind) {
    return static_cast<core::Call::Kind>(kind.As<Napi::Number>().Uint32Value());
  };
  if (info[1].IsString()) {
    name = info[1].As<Napi::String>();
  } else if (info[1].IsNumber()) {
    call.kind = toKind(info[1]);
  } else {
    const auto record = info[1].As<Napi::Object>();
    call.kind = toKind(record.Get("kind"));
    name = record.Get("name").As<Napi::String>();
    source = record.Get("source").As<Napi::String>();
    call.limits = toLimits(record.Get("limits"));
    call.stop = toStopToken(record.Get("stop"));
  }
  call.name = name;
  call.source = source;
  const Tapes::Clone value = info[2].IsNull() ? Tapes::Clone() : tapes.toClone(info[2]);
  if (value) call.value = {value->bytes(), toLoans(info[2])};
  call.tag = info[3].As<Napi::Number>().Uint32Value();
  std::optional<core::Reply> origin;
  if (const int64_t ticket = info[4].As<Napi::Number>(); ticket != 0) {
    if (const auto question = state.questions->find(ticket); question != state.questions->end())
      call.origin = &origin.emplace(question->second.reply);
  }

  // The core holds it until the call has ended.
  core::Callable* target = handle.callable.get();
  const auto begin = [&](auto done, auto blocking) { target->call(call, std::move(done), blocking); };
  const size_t maxBytes = target->maxValueBytes(call.limits);
  const auto convert = [&handle, target, maxBytes, blocks = info[5].IsUndefined()](
                           Napi::Env env, core::Incoming& result) -> Napi::Value {
    try {
      const Napi::Value parcel = toParcel(env, result, maxBytes, handle.loop);
      // A logger may yet run, and make a call, before this one returns.
      if (blocks) State::of(env).tapes.isInboxTaken = true;
      return parcel;
    } catch (const clone::CloneFault& error) {
      if (error.kind() == clone::CloneFault::Kind::kMalformed) return toJs(env, target->unreadable(error.what()));
      return Napi::String::New(env, error.what());
    }
  };
  const bool wasInboxTaken = tapes.isInboxTaken;
  const Napi::Value result = perform<core::Incoming>(*handle.loop, info, begin, convert);
  tapes.isInboxTaken = wasInboxTaken;
  return result;
}

Napi::Value maxValueBytes(Info info) {
  const auto& handle = unwrap<Handle>(info[0]);
  return Napi::Value::From(info.Env(), handle.callable->maxValueBytes(toLimits(info[1])));
}

Napi::Value usage(Info info) {
  const auto& handle = unwrap<Handle>(info[0]);
  const auto begin = [&](auto done, auto blocking) { handle.sandbox->usage(std::move(done), blocking); };
  return perform<Usage>(*handle.loop, info, begin, kAsRecord);
}

Napi::Value isClosed(Info info) { return Napi::Boolean::New(info.Env(), unwrap<Handle>(info[0]).sandbox->isClosed()); }

Napi::Value close(Info info) {
  auto& handle = unwrap<Handle>(info[0]);
  handle.retire(info.Env());
  const auto begin = [&](auto done, auto blocking) {
    handle.origin ? handle.origin->close(std::move(done), blocking) : handle.sandbox->close(std::move(done), blocking);
  };
  return perform<Outcome>(*handle.loop, info, begin, kAsRecord);
}

void dropLink(Info info) {
  auto& handle = unwrap<Handle>(info[0]);
  handle.retire(info.Env());
  handle.callable.reset();
}

Napi::Value file(Info info) {
  const auto& handle = unwrap<Handle>(info[0]);
  const auto action = static_cast<core::FileAction>(info[1].As<Napi::Number>().Uint32Value());
  const auto begin = [&](auto done, auto blocking) {
    handle.sandbox->file(action, info[2].As<Napi::String>(), toView(info[3]), std::move(done), blocking);
  };
  return perform<std::string>(*handle.loop, info, begin, toBuffer);
}

Napi::Value stats(Info info) { return toJs(info.Env(), loopOf(info)->runtime()->stats()); }

/** Returns whether there is more to wait for. */
Napi::Value drain(Info info) {
  core::Runtime& runtime = *loopOf(info)->runtime();
  runtime.beginDraining();
  return Napi::Boolean::New(info.Env(), runtime.isBusy());
}

Napi::Value createStop(Info info) { return wrap(info.Env(), std::stop_source()); }
void requestStop(Info info) { unwrap<std::stop_source>(info[0]).request_stop(); }

Napi::Value threadCpuMs(Info info) {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return Napi::Number::New(info.Env(),
                           (1e3 * static_cast<double>(time.tv_sec)) + (1e-6 * static_cast<double>(time.tv_nsec)));
}

void onFailure(Info info) { State::of(info.Env()).createFailure = Napi::Persistent(info[0].As<Napi::Function>()); }

Napi::Value writeClone(Info info) {
  const Tapes::Clone clone = State::of(info.Env()).tapes.toClone(info[0]);
  return Napi::Buffer<uint8_t>::Copy(info.Env(), clone->bytes().data(), clone->bytes().size());
}

Napi::Value readClone(Info info) {
  const auto clone = info[0].As<Napi::Uint8Array>();
  return State::of(info.Env()).tapes.toParcel({clone.Data(), clone.ElementLength()}, 16 * kMiB);
}

Napi::Object initialize(Napi::Env env, Napi::Object exports) {
  auto* state = new State{Tapes(env)};
  env.SetInstanceData(state);
  exports.Set("outbox", state->tapes.outbox());
  exports.Set("inbox", state->tapes.inbox());
  exports.Set("maxDepth", clone::kMaxDepth);
  define<onFailure>(exports, "onFailure");
  define<start>(exports, "start");
  define<connect>(exports, "connect");
  define<closeRuntime>(exports, "closeRuntime");
  define<spawn>(exports, "spawn");
  define<spawnCopy>(exports, "spawnCopy");
  define<makeTemplate>(exports, "makeTemplate");
  define<exec>(exports, "exec");
  define<call>(exports, "call");
  define<maxValueBytes>(exports, "maxValueBytes");
  define<usage>(exports, "usage");
  define<isClosed>(exports, "isClosed");
  define<close>(exports, "close");
  define<dropLink>(exports, "dropLink");
  define<file>(exports, "file");
  define<stats>(exports, "stats");
  define<drain>(exports, "drain");
  define<createStop>(exports, "createStop");
  define<requestStop>(exports, "requestStop");
  define<threadCpuMs>(exports, "threadCpuMs");
  define<writeClone>(exports, "writeClone");
  define<readClone>(exports, "readClone");
  exportAnswers(exports);
  return exports;
}

}  // namespace

NODE_API_MODULE(bulkhead, initialize)

}  // namespace bulkhead::addon
