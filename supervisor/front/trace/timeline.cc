#include "supervisor/front/trace/timeline.h"

#include <fmt/compile.h>

#include <algorithm>
#include <cstring>
#include <ranges>

namespace bulkhead {
namespace {

using ipc::Phase;

constexpr int64_t kMillisecond = 1'000'000;
constexpr int64_t kShortestStretch = 10 * kMillisecond;
constexpr int64_t kShortestStall = 100 * kMillisecond;
constexpr size_t kLongestMarkName = 60;
constexpr std::string_view kFrame = "\n    at ";

constexpr bool isTask(Phase phase) { return phase < Phase::kTick; }

/** JSON, such as "timer main.js:3". */
std::string nameFor(std::string_view what, const Places::Place* place) {
  if (place == nullptr) return fmt::format(FMT_COMPILE("\"{}\""), what);
  return fmt::format(FMT_COMPILE("\"{} {}"), what, std::string_view(place->brief).substr(1));
}

void describe(const Places::Place* place, Events& events) {
  events.add("place", place != nullptr ? std::string_view(place->whole) : R"("")");
  events.add("function", place != nullptr ? std::string_view(place->function) : R"("")");
}

/** A script reports its own uncaught error, so only that `report` has the stack. Empty if it is about something else.
 */
std::string_view stackIn(std::string_view report, std::string_view error) {
  const size_t frames = report.find(kFrame, report.rfind(error.substr(0, error.find('\n'))));
  if (error.empty() || frames == std::string_view::npos) return "";
  size_t end = frames;
  while (end < report.size() && report.substr(end).starts_with(kFrame)) end = report.find('\n', end + 1);
  return report.substr(0, end).substr(frames + 1);
}

}  // namespace

Timeline::Timeline(Trace& trace, Identity identity, int64_t now)
    : trace_(trace),
      identity_(std::move(identity)),
      events_(trace, identity_.tab, identity_.context),
      born_(now),
      latest_(now) {
  const auto describe = [this](const char* what, std::string_view field, const std::string& value) {
    events_.openMetadata(what);
    events_.add(field, value);
    events_.close();
  };
  if (identity_.context == identity_.tab) describe("process_name", "name", toJson(identity_.name));
  describe("thread_name", "name", toJson(identity_.name));
  describe("thread_sort_index", "sort_index", std::to_string(identity_.context));
}

bool Timeline::add(Bytes bytes, int64_t now) {
  Record record;
  if (bytes.size() < sizeof record) return false;
  std::memcpy(&record, bytes.data(), sizeof record);
  const std::string_view text = asText(bytes.subspan(sizeof record));
  if (record.phase >= ipc::kPhaseNames.size() || !places_.has(record.callback) || !places_.has(record.caller))
    return false;
  const auto phase = static_cast<Phase>(record.phase);
  const Place* caller = places_.at(record.caller);
  latest_ = std::max(latest_ + 1, std::min(record.stamp.time, now));

  switch (record.kind) {
    case Record::kPlace:
      places_.define(text, record.number);
      return true;
    case Record::kSource:
      places_.beginSource(text);
      return true;
    case Record::kSourceText:
      return places_.extendSource(text);
    case Record::kBegin:
      if (task_ || !isTask(phase)) return false;
      beginTask(phase);
      return true;
    case Record::kEnter:
      if (!task_ || isTask(phase)) return false;
      enter(phase, record.wait);
      return true;
    case Record::kLeave:
      leave(true);
      return true;
    case Record::kEnd:
      endTask(true);
      return true;
    case Record::kRun:
      run(record.wait);
      name(places_.at(record.callback));
      return true;
    case Record::kQueue:
      queue(record);
      return true;
    case Record::kDrop:
      drop(record.wait, caller);
      return true;
    case Record::kPost:
      post(caller);
      return true;
    case Record::kReceive:
      receive(record);
      return true;
    case Record::kOutput:
      print(text, record.number != 0, caller);
      return true;
    default:
      return false;
  }
}

void Timeline::noteUnread(uint64_t messages, int64_t now) {
  if (!task_) return;
  if (std::exchange(task_->unread, messages) == 0) task_->unreadSince = now;
}

void Timeline::noteRunning(int64_t now) {
  if (!task_ || now - task_->start < std::max(kShortestStall, 2 * task_->toldDuration)) return;
  if (!events_.hasRoomForSums()) return;
  task_->toldDuration = now - task_->start;
  const Place* place = isFirstScript(*task_) ? places_.startOf(identity_.file) : task_->place;
  places_.show(place);
  events_.open('M', "__metadata", R"("running")", task_->start);
  describe(place, events_);
  events_.add("phase", toJson(nameOf(task_->phase)));
  events_.addDuration("soFarUs", task_->toldDuration);
  task_->leftOut.describe(events_);
  events_.close();
}

Timeline::Callback* Timeline::running() {
  if (step_) return &*step_;
  return task_ ? &*task_ : nullptr;
}

bool Timeline::admit(uint64_t LeftOut::* what) {
  if (!task_) return events_.hasRoomForSteps();
  if (task_->isShown && task_->steps++ < trace_.form.stepsInTask && events_.hasRoomForSteps()) return true;
  task_->leftOut.*what += 1;
  return false;
}

void Timeline::beginTask(Phase phase) {
  if (latest_ - lastTaskEnd_ > kMillisecond) busySince_ = latest_;
  task_ = {.start = latest_, .phase = phase, .isShown = events_.hasRoomForSteps(), .waiting = queues_.lengths()};
}

void Timeline::endTask(bool isFinished) {
  if (!task_) return;
  Callback& task = *task_;
  leave(isFinished);
  lastTaskEnd_ = ++latest_;
  tasks_++;
  longestTask_ = std::max(longestTask_, latest_ - task.start);
  if (isFirstScript(task)) {
    task.place = places_.startOf(identity_.file);
    hasRunScript_ = true;
  }
  const bool isAnnounced = task.toldDuration > 0;
  if (task.isShown || !isFinished || isAnnounced || (isLong(task.start, latest_) && events_.hasRoomForSums())) {
    endStretch();
    addSlice(task, isFinished);
  } else {
    sumUp(task);
  }
  task_.reset();
}

void Timeline::enter(Phase phase, uint32_t wait) {
  // One that has thrown does not say that it is over.
  if (step_) leave(true);
  step_ = {.start = ++latest_, .phase = phase, .isShown = admit(&LeftOut::callbacks), .waiting = queues_.lengths()};
  run(wait);
}

void Timeline::leave(bool isFinished) {
  if (step_ && (step_->isShown || !isFinished)) addSlice(*step_, isFinished);
  step_.reset();
}

void Timeline::run(uint32_t wait) {
  Callback* callback = running();
  if (wait == 0 || callback == nullptr) return;
  auto over = queues_.run(wait, callback->start);
  if (!over || callback->wait) return;
  over->since = std::min(over->since, callback->start);
  callback->wait = over;
  callback->waiting = queues_.lengths();
  if (callback->place == nullptr) callback->place = over->callback;
  noteDelay(*over);
}

void Timeline::name(const Place* place) {
  if (Callback* callback = running(); callback != nullptr && callback->place == nullptr) callback->place = place;
}

void Timeline::queue(const Record& record) {
  Wait wait{.phase = static_cast<Phase>(record.phase),
            .repeats = (record.flags & Record::kRepeats) != 0,
            .delayMs = static_cast<uint32_t>(record.number),
            .since = latest_,
            .origin = places_.at(record.caller),
            .callback = places_.at(record.callback)};
  if ((record.flags & Record::kEarlier) != 0) {
    wait.since = std::clamp(record.stamp.time, born_, latest_);
  } else if ((record.flags & Record::kSettled) == 0) {
    name(wait.origin);
  } else {
    wait.cause = Wait::Cause::kPromise;
  }
  if (wait.origin == nullptr) {
    wait.cause = Wait::Cause::kRuntime;
    if (const Callback* callback = running()) {
      wait.origin = callback->place != nullptr || !callback->wait ? callback->place : callback->wait->origin;
    }
  }
  queues_.add(record.wait, wait);
}

void Timeline::drop(uint32_t wait, const Place* caller) {
  name(caller);
  const auto dropped = queues_.remove(wait);
  if (!dropped || !admit(&LeftOut::others)) return;
  places_.show(caller);
  openUnrun(*dropped, "cleared");
  if (caller != nullptr) events_.add("clearedBy", caller->whole);
  events_.close();
}

void Timeline::receive(const Record& record) {
  const ipc::Stamp& from = record.stamp;
  const bool isKin = from.tab == identity_.tab || (trace_.sameOrigin && from.tab > 0);
  const bool isPossible = from.context >= from.tab && from.context <= INT32_MAX && from.time >= trace_.origin;
  if (!task_ || !isKin || !isPossible || from.time > latest_) return;
  const bool isForIt = task_->phase == Phase::kMessage || (record.flags & Record::kIsTask) != 0;
  if (!isForIt || step_ || task_->posting) {
    if (admit(&LeftOut::others)) events_.addArrow(from, latest_);
    return;
  }
  task_->phase = Phase::kMessage;
  task_->posting = from;
  task_->wait = {.phase = Phase::kMessage, .since = std::min(from.time, task_->start), .sender = from.context};
  noteDelay(*task_->wait);
}

void Timeline::post(const Place* caller) {
  name(caller);
  if (!admit(&LeftOut::others)) return;
  places_.show(caller);
  events_.openMark("post", R"("postMessage")", latest_);
  describe(caller, events_);
  events_.close();
}

void Timeline::print(std::string_view text, bool isErr, const Place* caller) {
  name(caller);
  if (isErr && text.contains(kFrame)) lastReport_ = text;
  if (!admit(&LeftOut::writes)) return;
  places_.show(caller);
  events_.openMark("output", toJson(text.substr(0, std::min(text.find('\n'), kLongestMarkName))), latest_);
  describe(caller, events_);
  events_.add("stream", isErr ? R"("stderr")" : R"("stdout")");
  events_.add("text", toJson(text));
  events_.close();
}

/** Only these are known to be ready to run. A message may also have waited for a listener, while the loop was idle. */
void Timeline::noteDelay(const Wait& wait) {
  int64_t readyAt = latest_;
  if (wait.phase == Phase::kTimer) readyAt = wait.since + (wait.delayMs * kMillisecond);
  if (wait.phase == Phase::kImmediate) readyAt = wait.since;
  if (wait.phase == Phase::kMessage) readyAt = std::max(wait.since, busySince_);
  worstDelay_ = std::max(worstDelay_, (task_ ? task_->start : latest_) - std::max(readyAt, born_));
}

bool Timeline::isLong(int64_t since, int64_t until) const {
  return until - since > std::max(kShortestStretch, (until - born_) / 100);
}

void Timeline::sumUp(const Callback& task) {
  if (stretch_ && isLong(stretch_->start, task.start) && events_.hasRoomForSums()) endStretch();
  if (!stretch_) stretch_ = {.start = task.start};
  stretch_->end = latest_;
  stretch_->busy += latest_ - task.start;
  stretch_->tasks++;
  stretch_->leftOut.callbacks += task.leftOut.callbacks;
  stretch_->leftOut.writes += task.leftOut.writes;
  stretch_->leftOut.others += task.leftOut.others;
}

void Timeline::endStretch() {
  const auto stretch = std::exchange(stretch_, std::nullopt);
  if (!stretch) return;
  events_.openSlice("leftOut", R"("tasks left out")", stretch->start, stretch->end);
  events_.addNumber("tasks", stretch->tasks);
  events_.addDuration("busyUs", stretch->busy);
  stretch->leftOut.describe(events_);
  events_.close();
}

void Timeline::LeftOut::describe(Events& events) const {
  if (callbacks + writes + others == 0) return;
  events.add("leftOut", fmt::format(R"({{"callbacks":{},"writes":{},"others":{}}})", callbacks, writes, others));
}

void Timeline::addSlice(const Callback& callback, bool isFinished) {
  const Place* origin = callback.wait ? callback.wait->origin : nullptr;
  places_.show(callback.place);
  places_.show(origin);
  // A task that only resolves a promise goes by the line that asked for it.
  const Place* title = callback.place == nullptr && isTask(callback.phase) ? origin : callback.place;
  events_.openSlice(nameOf(callback.phase), nameFor(nameOf(callback.phase), title), callback.start, latest_);
  describe(title, events_);
  if (title != callback.place) events_.add("isRuntime", "true");
  if (callback.wait) callback.wait->describe(events_, callback.start);
  Queues::describe(callback.waiting, events_);
  callback.leftOut.describe(events_);
  if (!isFinished) events_.add("unfinished", "true");
  events_.close();
  if (callback.posting) events_.addArrow(*callback.posting, std::max(callback.posting->time, callback.start));
}

void Timeline::openUnrun(const Wait& wait, std::string_view fate) {
  places_.show(wait.callback);
  places_.show(wait.origin);
  const std::string what = fmt::format(FMT_COMPILE("{} {}"), fate, nameOf(wait.phase));
  events_.openMark(fate, nameFor(what, wait.callback != nullptr ? wait.callback : wait.origin), latest_);
  describe(wait.callback, events_);
  events_.add("phase", toJson(nameOf(wait.phase)));
  wait.describe(events_, latest_);
}

void Timeline::end(const Outcome& outcome, int64_t stoppedAt) {
  latest_ = std::max(latest_ + 1, stoppedAt);
  const bool wasStopped = outcome.reason > Reason::kError;
  const uint64_t unread = wasStopped && task_ ? task_->unread : 0;
  if (task_ && unread > 0) worstDelay_ = std::max(worstDelay_, latest_ - task_->unreadSince);
  // A script that exits does so inside a task, which is then as finished as it means to be.
  endTask(!wasStopped);
  endStretch();
  latest_++;
  for (const Wait& wait : queues_.all() | std::views::values) noteDelay(wait);
  for (const Wait& wait : queues_.all() | std::views::values | std::views::take(trace_.form.stepsInTask)) {
    if (!events_.hasRoomForSteps()) break;
    openUnrun(wait, "waiting");
    events_.close();
  }
  addStop(outcome, unread);
}

void Timeline::addStop(const Outcome& outcome, uint64_t unread) {
  const std::string_view stack =
      outcome.reason == Reason::kError ? stackIn(lastReport_, outcome.error) : std::string_view(outcome.stack);
  const Place* place = places_.topOf(stack);
  const std::string_view reason = nameOf(outcome.reason);
  const auto toText = [](std::string_view text) { return toJson(text.substr(0, ipc::kMaxTraceText / 2)); };
  places_.show(place);
  events_.openMark("stop",
                   toJson(outcome.reason > Reason::kError ? fmt::format("stopped ({})", reason) : std::string(reason)),
                   latest_);
  describe(place, events_);
  events_.add("reason", toJson(reason));
  events_.add("error", toText(outcome.error));
  events_.add("stack", toText(stack));
  events_.addDuration("cpuUs", std::max(outcome.cpu, Duration()).count());
  events_.addNumber("peakBytes", std::max<int64_t>(outcome.peakBytes, 0));
  events_.addNumber("tasks", tasks_);
  events_.addDuration("longestTaskUs", longestTask_);
  events_.addDuration("worstDelayUs", worstDelay_);
  Queues::Lengths waiting = queues_.lengths();
  waiting.at(std::to_underlying(Phase::kMessage)) = std::min<uint64_t>(unread, UINT32_MAX);
  Queues::describe(waiting, events_);
  events_.close();
}

}  // namespace bulkhead
