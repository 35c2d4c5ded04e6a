#include "supervisor/base/timeshare.h"

#include <ctime>

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** A step may end in an answer, and sending those takes several times as long again. */
constexpr auto kSlice = 250us;

/** Not the wall clock, or a context would pay for the time in which the supervisor waited for a core. */
Duration threadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

}  // namespace

Workload::~Workload() {
  if (placeInLine_) timeshare_.line_.erase(*placeInLine_);
}

kj::Promise<void> Workload::whenChoresDone() {
  if (steps_.empty()) return kj::READY_NOW;
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<void>();
  waiters_.push_back(kj::mv(fulfiller));
  return kj::mv(promise);
}

Timeshare::Timeshare(kj::Timer& timer)
    : chores_([this] {
        Workload& owner = current_ != nullptr ? *current_ : own_;
        owner.steps_.splice(owner.steps_.end(), chores_.take());
        if (current_ == nullptr) lineUp(own_);
      }),
      next_(timer, [this] { serveNext(); }) {}

bool Timeshare::begin(Workload& workload) {
  if (current_ != nullptr) return false;
  current_ = &workload;
  cpuAtBeginning_ = threadCpuTime();
  return true;
}

void Timeshare::end(Workload& workload) {
  auto& steps = workload.steps_;
  if (!steps.empty() && !workload.placeInLine_) {
    for (const auto sliceEnd = Clock::now() + kSlice; !steps.empty() && Clock::now() < sliceEnd;) {
      if (!steps.front()()) steps.pop_front();
    }
  }
  current_ = nullptr;
  workload.spent_ += threadCpuTime() - cpuAtBeginning_;
  if (steps.empty()) {
    for (auto& waiter : std::exchange(workload.waiters_, {})) waiter->fulfill();
  } else {
    lineUp(workload);
  }
  workload.onSpent_();
}

void Timeshare::lineUp(Workload& workload) {
  if (!workload.placeInLine_) workload.placeInLine_ = line_.insert(line_.end(), &workload);
  next_.setIn(0ms);
}

void Timeshare::serveNext() {
  if (line_.empty()) return;
  Workload& workload = *line_.front();
  line_.pop_front();
  workload.placeInLine_.reset();
  workload.serve([] {});
  if (!line_.empty()) next_.setIn(0ms);
}

}  // namespace bulkhead
