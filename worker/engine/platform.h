#pragma once

#include <v8-platform.h>

#include <map>

#include "ipc/base/system.h"

namespace bulkhead {

/** V8's platform for a process with one thread: every task waits for the event loop. */
class Platform final : public v8::Platform {
 public:
  /** Without `pages`, V8 uses its own allocator. */
  explicit Platform(v8::PageAllocator* pages);

  std::optional<Clock::time_point> nextTaskDue() const;

  /** The earliest task that was due at `limit`. */
  std::unique_ptr<v8::Task> takeTask(Clock::time_point limit);

  /** Called when V8 is about to abort, in place of printing its own stack. */
  static inline void (*onAbort)() = [] {};

  StackTracePrinter GetStackTracePrinter() override {
    return [] { onAbort(); };
  }
  v8::PageAllocator* GetPageAllocator() override { return pages_; }
  int NumberOfWorkerThreads() override { return 0; }
  std::shared_ptr<v8::TaskRunner> GetForegroundTaskRunner(v8::Isolate* isolate, v8::TaskPriority priority) override;
  double MonotonicallyIncreasingTime() override;
  double CurrentClockTimeMillis() override { return SystemClockTimeMillis(); }
  v8::TracingController* GetTracingController() override { return &tracing_; }

 private:
  class Runner;

  std::unique_ptr<v8::JobHandle> CreateJobImpl(v8::TaskPriority priority, std::unique_ptr<v8::JobTask> job,
                                               const v8::SourceLocation& location) override;
  void PostTaskOnWorkerThreadImpl(v8::TaskPriority priority, std::unique_ptr<v8::Task> task,
                                  const v8::SourceLocation& location) override;
  void PostDelayedTaskOnWorkerThreadImpl(v8::TaskPriority priority, std::unique_ptr<v8::Task> task, double seconds,
                                         const v8::SourceLocation& location) override;
  void post(std::unique_ptr<v8::Task> task, double seconds = 0);

  v8::PageAllocator* pages_;
  v8::TracingController tracing_;
  std::multimap<Clock::time_point, std::unique_ptr<v8::Task>> tasks_;
  std::shared_ptr<v8::TaskRunner> runner_;
};

/** Sets the flags, which a snapshot and its user must agree on, and starts V8. */
void initializeV8(Platform& platform);

}  // namespace bulkhead
