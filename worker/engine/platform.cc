#include "worker/engine/platform.h"

#include <libplatform/libplatform.h>
#include <v8-initialization.h>

#include "js-api/libnode/v8_internals.h"

namespace bulkhead {

class Platform::Runner final : public v8::TaskRunner {
 public:
  explicit Runner(Platform& platform) : platform_(platform) {}

  bool IdleTasksEnabled() override { return false; }
  bool NonNestableTasksEnabled() const override { return true; }
  bool NonNestableDelayedTasksEnabled() const override { return true; }

 private:
  using Task = std::unique_ptr<v8::Task>;
  using Location = const v8::SourceLocation&;

  void PostTaskImpl(Task task, Location /*at*/) override { platform_.post(std::move(task)); }
  void PostNonNestableTaskImpl(Task task, Location /*at*/) override { platform_.post(std::move(task)); }
  void PostDelayedTaskImpl(Task task, double seconds, Location /*at*/) override {
    platform_.post(std::move(task), seconds);
  }
  void PostNonNestableDelayedTaskImpl(Task task, double seconds, Location /*at*/) override {
    platform_.post(std::move(task), seconds);
  }

  Platform& platform_;
};

Platform::Platform(v8::PageAllocator* pages) : pages_(pages), runner_(std::make_shared<Runner>(*this)) {}

std::optional<Clock::time_point> Platform::nextTaskDue() const {
  return tasks_.empty() ? std::nullopt : std::optional(tasks_.begin()->first);
}

std::unique_ptr<v8::Task> Platform::takeTask(Clock::time_point limit) {
  if (tasks_.empty() || tasks_.begin()->first > limit) return nullptr;
  return std::move(tasks_.extract(tasks_.begin()).mapped());
}

void Platform::post(std::unique_ptr<v8::Task> task, double seconds) {
  constexpr double kLongest = 1e9;
  const auto delay = std::chrono::duration_cast<Duration>(std::chrono::duration<double>(std::min(seconds, kLongest)));
  tasks_.emplace(Clock::now() + delay, std::move(task));
}

std::shared_ptr<v8::TaskRunner> Platform::GetForegroundTaskRunner(v8::Isolate* /*isolate*/,
                                                                  v8::TaskPriority /*priority*/) {
  return runner_;
}

double Platform::MonotonicallyIncreasingTime() {
  return std::chrono::duration<double>(Clock::now().time_since_epoch()).count();
}

std::unique_ptr<v8::JobHandle> Platform::CreateJobImpl(v8::TaskPriority priority, std::unique_ptr<v8::JobTask> job,
                                                       const v8::SourceLocation& /*location*/) {
  return v8::platform::NewDefaultJobHandle(this, priority, std::move(job), 1);
}

void Platform::PostTaskOnWorkerThreadImpl(v8::TaskPriority /*priority*/, std::unique_ptr<v8::Task> task,
                                          const v8::SourceLocation& /*location*/) {
  post(std::move(task));
}

void Platform::PostDelayedTaskOnWorkerThreadImpl(v8::TaskPriority /*priority*/, std::unique_ptr<v8::Task> task,
                                                 double seconds, const v8::SourceLocation& /*location*/) {
  post(std::move(task), seconds);
}

void initializeV8(Platform& platform) {
  for (const char* flag : libnode::kV8Flags) v8::V8::SetFlagsFromString(flag);
  v8::V8::InitializePlatform(&platform);
  v8::V8::Initialize();
}

}  // namespace bulkhead
