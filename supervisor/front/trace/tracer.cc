#include "supervisor/front/trace/tracer.h"

#include "supervisor/base/violation.h"
#include "supervisor/tabs/supervisor.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** Keeps the file close behind a run that is then killed. A busy context asks sooner, when its ring is full. */
constexpr auto kSweepInterval = 100ms;
constexpr size_t kLongestName = 512;

int64_t now() { return ipc::toTicks(Clock::now()); }

Timeline::Identity identify(const Context& context) {
  const Context* root = &context;
  while (root->owner() != nullptr) root = root->owner();
  const Script& script = context.script();
  return {.tab = root->id(),
          .context = context.id(),
          .name = script.label.substr(0, kLongestName),
          .file = (script.path.empty() ? script.label : script.path).substr(0, kLongestName)};
}

}  // namespace

Tracer::Tracer(Supervisor& supervisor, int fd, const TraceForm& form, bool sameOrigin)
    : file_(supervisor.pool(), fd, form),
      trace_{.form = form, .origin = now(), .sameOrigin = sameOrigin},
      sweep_(supervisor.timer(), [this] { sweep(); }) {}

std::unique_ptr<Track> Tracer::follow(Context& context) {
  return contexts_++ < trace_.form.contexts ? std::make_unique<Track>(*this, context) : nullptr;
}

kj::Promise<int> Tracer::close() {
  if (contexts_ > trace_.form.contexts) {
    Events events(trace_, 1, 1);
    events.openMetadata("contexts_left_out");
    events.addNumber("count", contexts_ - trace_.form.contexts);
    events.close();
    file_.append(events.take());
  }
  return file_.close();
}

void Tracer::sweep() {
  // In turn, so that a full file does not always leave out the same ones.
  for (size_t left = tracks_.size(); left > 0 && !file_.isFull(); left--) {
    tracks_.splice(tracks_.end(), tracks_, tracks_.begin());
    tracks_.back()->read();
    tracks_.back()->lookAtTask();
  }
  if (!tracks_.empty()) sweep_.setIn(kSweepInterval);
}

Track::Track(Tracer& tracer, Context& context)
    : tracer_(tracer),
      context_(context),
      place_(tracer.tracks_.insert(tracer.tracks_.end(), this)),
      timeline_(tracer.trace_, identify(context), now()) {
  publish();
  tracer.sweep_.setIn(kSweepInterval);
}

Track::~Track() { tracer_.tracks_.erase(place_); }

kj::AutoCloseFd Track::open() {
  require(memory_.bytes().empty(), "it asked for a second trace ring");
  try {
    kj::AutoCloseFd fd = ipc::createMemory("bulkhead-trace", ipc::kTraceRingBytes);
    memory_ = ipc::Mapping::shared(fd, ipc::kTraceRingBytes);
    ring_.emplace(memory_.bytes());
    charge_ = Charge(context_.memory().account(), ipc::kTraceRingBytes);
    return fd;
  } catch (const std::system_error&) {
    return nullptr;
  }
}

kj::Promise<void> Track::flush() {
  if (tracer_.file_.isFull()) return tracer_.file_.whenWritten().then([this] { return flush(); });
  read();
  return kj::READY_NOW;
}

void Track::read() {
  std::array<uint8_t, sizeof(ipc::TraceRecord) + ipc::kMaxTraceText> buffer;
  try {
    // No more than it held at the start, however fast it is refilled.
    for (size_t bytes = 0; ring_ && bytes < ipc::kTraceRingBytes && ring_->peek(); bytes += ring_->frameBytes()) {
      if (ring_->frameBytes() > buffer.size()) throw ipc::BrokenRing();
      const auto record = std::span(buffer).first(ring_->frameBytes());
      ring_->copy(record);
      ring_->pop();
      if (!timeline_.add(record, now())) throw ipc::BrokenRing();
    }
  } catch (const ipc::BrokenRing&) {
    ring_.reset();
    context_.stop(Reason::kViolation, "it wrote an impossible trace record");
  }
  if (ring_) charge_.resize(ipc::kTraceRingBytes + timeline_.bytes());
  publish();
}

void Track::lookAtTask() {
  if (!ring_ || !context_.isRunning()) return;
  const uint64_t messages = context_.portTable().unreadMessages(context_.process()->vitals().messageBalance);
  // Otherwise it may be in another task by now.
  if (ring_->empty()) timeline_.noteUnread(messages, now());
  timeline_.noteRunning(now());
  publish();
}

void Track::end(const Outcome& outcome) {
  read();
  timeline_.end(outcome, outcome.started ? ipc::toTicks(context_.startedAt() + outcome.wall) : now());
  publish();
}

void Track::publish() { tracer_.file_.append(timeline_.takeEvents()); }

}  // namespace bulkhead
