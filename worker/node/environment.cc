#include "worker/node/environment.h"

#include <sqlite3.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "ipc/context/protocol.h"
#include "js-api/embedding/call_scope.h"
#include "js-api/lazy/archive.h"
#include "js-api/libnode/node_internals.h"
#include "js-api/natives.h"
#include "js-api/real_node.h"
#include "js-api/real_node/libuv/seam.h"
#include "worker/interrupts.h"
#include "worker/life.h"
#include "worker/node/process_start.h"
#include "worker/rehearsal.h"

// Embedded by the build.
extern "C" const char bulkheadNodeSnapshot[];
extern "C" const uint8_t bulkheadNodeBundles[];
extern "C" const int bulkheadNodeSnapshotBytes, bulkheadNodeBundlesBytes;

namespace bulkhead {
namespace {

using js::Value;

/** Node.js prints uncaught errors with the C library. */
FILE* openErrorStream() {
  const auto write = [](void* /*cookie*/, const char* text, size_t size) {
    js::seam::job.realm->embedding().print(ipc::Stream::kErr, "", {text, size});
    return static_cast<ssize_t>(size);
  };
  FILE* stream = fopencookie(nullptr, "w", {.read = nullptr, .write = write, .seek = nullptr, .close = nullptr});
  setvbuf(stream, nullptr, _IONBF, 0);
  return stream;
}

/** To the native code of Node.js that has called the script, an interrupted call then looks like an exception. */
void recoverIfInterrupted(v8::Isolate* isolate, void* /*unused*/) {
  js::Realm& realm = js::Realm::of(isolate);
  if (!realm.embedding().isInterrupting) return;
  realm.embedding().recover();
  // Its end runs the other calls' ticks and microtasks.
  realm.io.post(js::Io::Phase::kPoll, [] {});
}

class Environment final : public js::RealNode {
 public:
  Environment(js::Realm& realm, node::Environment* environment, v8::Local<v8::Object> runtime)
      : realm_(realm), environment_(environment), runtime_(realm.isolate(), runtime) {
    node::SetProcessExitHandler(environment, [this](node::Environment* /*environment*/, int code) {
      const v8::HandleScope scope(realm_.isolate());
      call("exitWith", {v8::Integer::New(realm_.isolate(), code)});
      realm_.surroundings().exit(code, "");
    });
  }

  uv_loop_s& loop() override { return *uv_default_loop(); }

  void runAsCallback(kj::FunctionParam<void()> body) override {
    v8::Isolate* isolate = realm_.isolate();
    const v8::HandleScope handles(isolate);
    const auto hostsCall = isolate->GetContinuationPreservedEmbedderDataV2();
    const node::CallbackScope scope(environment_, &runtime_, {.async_id = 0, .trigger_async_id = 0});
    isolate->SetContinuationPreservedEmbedderDataV2(hostsCall);
    body();
    // After an uncaught error, Node.js leaves them to an immediate.
    hasRunTicks_ = true;
  }

  void runTicks() override {
    if (!hasRunTicks_) runAsCallback([] {});
    hasRunTicks_ = false;
  }

  bool loadAhead() override { return call("loadAhead", {}).ToLocalChecked()->IsTrue(); }

  void takeJob(wire::Job::Reader job) override {
    v8::Isolate* isolate = realm_.isolate();
    const v8::HandleScope scope(isolate);
    if (js::seam::job.realm == nullptr) attach();
    js::seam::job = {.realm = &realm_,
                     .tabFolder = job.getCwd().cStr(),
                     .cwd = job.getCwd().cStr(),
                     .umask = js::seam::job.umask,
                     .cores = job.getCores(),
                     .memoryBytes = job.getMemoryBytes()};
    realm_.timeOrigin = Clock::now();
    node::per_process::node_start_time = node::performance::performance_process_start = uv_hrtime();
    uv_update_time(&loop());
    takeVariables(job);
    call("takeJob", {v8::Integer::New(isolate, getpid()),
                     v8::Number::New(isolate, static_cast<double>(node::per_process::node_start_time))});
  }

  void prepareToFork() override {
    const v8::HandleScope scope(realm_.isolate());
    call("prepareToFork", {});
    // This has it take a new seed at its next use.
    sqlite3_randomness(0, nullptr);
  }

 private:
  /** For a fork of the zygote. A template's forks inherit this. */
  void attach() {
    // The zygote's variables were for ICU.
    *environ = nullptr;
    stderr = openErrorStream();
    std::signal(SIGPIPE, SIG_IGN);
    // Node.js runs its callbacks without us.
    realm_.isolate()->AddBeforeCallEnteredCallback([](v8::Isolate* isolate) {
      js::Realm::of(isolate).surroundings().markBusy();
      js::CallScope::noteEntry(isolate);
    });
    realm_.isolate()->AddCallCompletedCallback([](v8::Isolate* isolate) {
      ipc::bump(js::Realm::of(isolate).surroundings().vitals().turns);
      recoverIfInterrupted(isolate, nullptr);
    });
    realm_.context()->GetMicrotaskQueue()->AddMicrotasksCompletedCallback(recoverIfInterrupted, nullptr);
  }

  /**
   * A template's fork keeps the variables that the set-up has set, and not those that it was given. Setting `TZ`
   * through `process.env` would undo the job's time zone.
   */
  void takeVariables(wire::Job::Reader job) {
    for (const auto& [name, value] : std::exchange(granted_, {})) {
      if (const char* present = getenv(name.c_str()); present != nullptr && present == value) unsetenv(name.c_str());
    }
    for (const auto variable : job.getEnvironment()) {
      const std::string text = ipc::toString(variable);
      const size_t equals = text.find('=');
      const auto& [name, value] = granted_.emplace_back(text.substr(0, equals), text.substr(equals + 1));
      setenv(name.c_str(), value.c_str(), 1);
    }
  }

  /** An export of real_node/hooks.ts that is no `Hook`. */
  v8::MaybeLocal<v8::Value> call(const char* name, std::initializer_list<Value> arguments) {
    v8::Isolate* isolate = realm_.isolate();
    const Value function = runtime_.Get(isolate)->Get(realm_.context(), js::toJs(isolate, name)).ToLocalChecked();
    return function.As<v8::Function>()->Call(realm_.context(), v8::Undefined(isolate),
                                             static_cast<int>(arguments.size()), const_cast<Value*>(arguments.begin()));
  }

  js::Realm& realm_;
  node::Environment* environment_;
  v8::Global<v8::Object> runtime_;
  bool hasRunTicks_ = false;
  std::vector<std::pair<std::string, std::string>> granted_;
};

/** Returns the function by which Node.js requires its own modules. */
Value load(node::Environment* environment) {
  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  v8::Global<v8::Value> require;
  const node::StartExecutionCallback runNothing = [&](const node::StartExecutionCallbackInfo& /*info*/) {
    return v8::Undefined(isolate);
  };
  node::LoadEnvironment(
      environment, runNothing,
      [&](node::Environment* /*environment*/, Value /*process*/, Value internal) { require.Reset(isolate, internal); })
      .ToLocalChecked();
  return require.Get(isolate);
}

}  // namespace

std::unique_ptr<js::Realm> startNode(Platform& platform, v8::Isolate::CreateParams params) {
  node::MultiIsolatePlatform& nodePlatform = initializeNode(platform);
  const auto* snapshot =
      node::EmbedderSnapshotData::FromBlob(std::string_view(bulkheadNodeSnapshot, bulkheadNodeSnapshotBytes)).release();
  v8::Isolate* isolate =
      node::NewIsolate(&params, uv_default_loop(), &nodePlatform, libnode::contentsOf(*snapshot), {});
  isolate->Enter();
  const v8::HandleScope scope(isolate);
  using namespace node::EnvironmentFlags;
  node::Environment* environment = node::CreateEnvironment(
      node::CreateIsolateData(isolate, uv_default_loop(), &nodePlatform, nullptr, snapshot), {}, {"node"}, {},
      static_cast<Flags>(kOwnsProcessState | kNoCreateInspector | kNoNativeAddons));
  const auto context = node::GetMainContext(environment);
  context->Enter();

  const Bytes bundles(bulkheadNodeBundles, bulkheadNodeBundlesBytes);
  // Our natives cannot be in that snapshot, and so our runtime is not either.
  std::array<Value, 2> arguments{js::createNativeObject(isolate), load(environment)};
  const auto runtime = js::compileBundle(isolate, bundles, "runtime", js::toJs(isolate, "node:bulkhead"))
                           .ToLocalChecked()
                           ->Call(context, v8::Undefined(isolate), arguments.size(), arguments.data())
                           .ToLocalChecked()
                           .As<v8::Object>();
  auto realm = std::make_unique<js::Realm>(isolate, context, runtime, bundles);
  realm->node = new Environment(*realm, environment, runtime);
  realm->platformMark.Reset(
      isolate,
      runtime->Get(context, js::toJs(isolate, "platformMark")).ToLocalChecked().As<v8::Data>().As<v8::Private>());
  return realm;
}

void liveAsNodesZygote(Engine& engine) {
  interrupts::install(engine.isolate());
  auto socket = becomeZygote();
  // libuv has mapped an io_uring, and has a pipe for signal handles. No fork may inherit either, and under the seal
  // libuv does without the first.
  checked(uv_loop_fork(&engine.realm().node->loop()), "uv_loop_fork");
  uv_library_shutdown();
  live(engine, serveForks(kj::mv(socket), {.step = [&] { return warmUpNode(engine.realm()); }}));
}

}  // namespace bulkhead
