#include "worker/node/process_start.h"

#include <cppgc/platform.h>
#include <sys/utsname.h>

#include "js-api/real_node/libuv/seam.h"

namespace bulkhead {
namespace {

/** Our platform, as the class that Node.js wants. It has one isolate, whose tasks the event loop runs. */
class NodePlatform final : public node::MultiIsolatePlatform {
 public:
  explicit NodePlatform(Platform& ours) : ours_(ours) {}

  bool FlushForegroundTasks(v8::Isolate* /*isolate*/) override { return false; }
  void DrainTasks(v8::Isolate* /*isolate*/) override {}
  void RegisterIsolate(v8::Isolate* /*isolate*/, uv_loop_s* /*loop*/) override {}
  void RegisterIsolate(v8::Isolate* /*isolate*/, node::IsolatePlatformDelegate* /*delegate*/) override {}
  void UnregisterIsolate(v8::Isolate* /*isolate*/) override {}
  void AddIsolateFinishedCallback(v8::Isolate* /*isolate*/, void (* /*callback*/)(void*), void* /*data*/) override {}

  v8::PageAllocator* GetPageAllocator() override { return ours_.GetPageAllocator(); }
  int NumberOfWorkerThreads() override { return 0; }
  std::shared_ptr<v8::TaskRunner> GetForegroundTaskRunner(v8::Isolate* isolate, v8::TaskPriority priority) override {
    return ours_.GetForegroundTaskRunner(isolate, priority);
  }
  double MonotonicallyIncreasingTime() override { return ours_.MonotonicallyIncreasingTime(); }
  double CurrentClockTimeMillis() override { return ours_.CurrentClockTimeMillis(); }
  v8::TracingController* GetTracingController() override { return ours_.GetTracingController(); }

 private:
  using Location = const v8::SourceLocation&;

  std::unique_ptr<v8::JobHandle> CreateJobImpl(v8::TaskPriority priority, std::unique_ptr<v8::JobTask> job,
                                               Location location) override {
    return ours_.CreateJob(priority, std::move(job), location);
  }
  void PostTaskOnWorkerThreadImpl(v8::TaskPriority priority, std::unique_ptr<v8::Task> task,
                                  Location location) override {
    ours_.PostTaskOnWorkerThread(priority, std::move(task), location);
  }
  void PostDelayedTaskOnWorkerThreadImpl(v8::TaskPriority priority, std::unique_ptr<v8::Task> task, double seconds,
                                         Location location) override {
    ours_.PostDelayedTaskOnWorkerThread(priority, std::move(task), seconds, location);
  }

  v8::Platform& ours_;
};

}  // namespace

/** It is not with the others that replace libuv's, since Node.js asks while its snapshot is made. */
BULKHEAD_REPLACES int uv_os_uname(uv_utsname_t* buffer) {
  utsname real{};
  uname(&real);
  *buffer = {.sysname = "Linux", .release = "0.0.0", .version = "Bulkhead", .machine = ""};
  std::string_view(real.machine).copy(buffer->machine, sizeof buffer->machine - 1);
  return 0;
}

node::MultiIsolatePlatform& initializeNode(Platform& platform) {
  using namespace node::ProcessInitializationFlags;
  const auto started = node::InitializeOncePerProcess(
      {"node"}, {kNoInitializeV8, kNoInitializeNodeV8Platform, kNoInitializeCppgc, kNoStdioInitialization,
                 kNoDefaultSignalHandling, kNoAdjustResourceLimits, kDisableNodeOptionsEnv,
                 kNoParseGlobalDebugVariables, kNoHarvestBuiltinCodeCache});
  if (started->early_return()) throw std::runtime_error("Node.js did not start: " + started->errors().at(0));
  node::SetTracingController(platform.GetTracingController());
  cppgc::InitializeProcess(platform.GetPageAllocator());
  initializeV8(platform);
  return *new NodePlatform(platform);
}

}  // namespace bulkhead
