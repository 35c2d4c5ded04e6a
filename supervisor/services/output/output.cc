#include "supervisor/services/output/output.h"

#include <queue>

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** While a script keeps printing, the rings are polled, which spares it a system call a line. */
constexpr auto kPollInterval = 1ms;
constexpr auto kLongestOrdinaryStall = 10ms;
/** After this much, other work gets its turn. */
constexpr size_t kBytesInOneTurn = 256 * kKiB;
constexpr size_t kLargestWholeWrite = 128 * kKiB;
/** A line is held back up to this length. Beyond it, others may get in between, so with a prefix it is broken. */
constexpr size_t kLongestLine = 16 * kMiB;

int64_t now() { return Duration(Clock::now().time_since_epoch()).count(); }

std::string& partialOf(Output::Source& source, ipc::Stream stream) {
  return source.partial[stream == ipc::Stream::kOut ? 0 : 1];
}

}  // namespace

Output::Output(kj::Timer& timer, OutputSink& sink, Options options, std::function<void()> onTooMuch)
    : sink_(sink), options_(options), onTooMuch_(std::move(onTooMuch)), read_(timer, [this] { readRings(); }) {}

Output::Handle Output::add(ipc::Vitals& vitals, const std::shared_ptr<Account>& account,
                           std::function<void(const char*)> onFault) {
  sources_.push_front({.ring = ipc::RingReader(vitals.outputRing), .onFault = std::move(onFault)});
  sources_.front().charge = Charge(account, 0);
  sources_.front().asleep = sources_.front().ring.trySleep();
  return sources_.begin();
}

void Output::remove(Handle source) {
  for (const auto stream : {ipc::Stream::kOut, ipc::Stream::kErr}) {
    std::string& rest = partialOf(*source, stream);
    if (!rest.empty()) sink_.write(stream, options_.wholeLines ? rest + '\n' : rest);
  }
  sources_.erase(source);
}

void Output::wake(Handle source) {
  source->asleep = false;
  if (stalledAt_) return;
  read_.cancel();
  read_.setNow();
}

kj::Promise<void> Output::drain(Handle source) {
  if (source->broken || source->ring.empty()) return kj::READY_NOW;
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<void>();
  waiters_.push_back(kj::mv(fulfiller));
  wake(source);
  return kj::mv(promise);
}

kj::Promise<void> Output::drainAll() {
  // A pass over the rings reads them all.
  const auto unread = std::ranges::find_if(sources_, [](const Source& it) { return !it.broken && !it.ring.empty(); });
  return unread == sources_.end() ? kj::READY_NOW : drain(unread);
}

Duration Output::timeBlocked() const {
  const Duration stall = stalledAt_ ? Clock::now() - *stalledAt_ : 0ms;
  return blockedBefore_ + (stall > kLongestOrdinaryStall ? stall : 0ms);
}

void Output::readRings() {
  struct Next {
    ipc::OutputHeader header;
    Source* source;
    bool operator<(const Next& other) const { return header.time > other.header.time; }
  };
  // A later frame waits for the next pass: its cause may be in a ring that we have already looked at.
  const int64_t horizon = now();
  std::priority_queue<Next> queue;
  const auto enqueue = [&](Source& source) {
    const auto header = peek(source);
    if (header && header->time <= horizon) queue.push({.header = *header, .source = &source});
  };
  for (Source& source : sources_) enqueue(source);
  const bool foundAny = !queue.empty();

  for (size_t bytes = 0; !queue.empty();) {
    if (bytes > kBytesInOneTurn) return read_.setIn(0ms);
    if (sink_.isFull()) {
      if (!stalledAt_) stalledAt_ = Clock::now();
      room_ = sink_.whenRoom()
                  .then([this] {
                    blockedBefore_ = timeBlocked();
                    stalledAt_.reset();
                    read_.setIn(0ms);
                  })
                  .eagerlyEvaluate(nullptr);
      return;
    }
    const Next next = queue.top();
    queue.pop();
    bytes += readFrame(*next.source, next.header);
    enqueue(*next.source);
  }
  for (auto& waiter : std::exchange(waiters_, {})) waiter->fulfill();
  if (foundAny || !trySleep()) read_.setIn(kPollInterval);
}

std::optional<ipc::OutputHeader> Output::peek(Source& source) {
  if (source.broken) return std::nullopt;
  try {
    if (!source.ring.peek()) return std::nullopt;
    ipc::OutputHeader header{};
    source.ring.copy(mutableBytesOf(header));
    if (header.time > now()) throw ipc::BrokenRing();
    return header;
  } catch (const ipc::BrokenRing& fault) {
    source.broken = true;
    source.onFault(fault.what());
    return std::nullopt;
  }
}

size_t Output::readFrame(Source& source, const ipc::OutputHeader& header) {
  const size_t frameBytes = source.ring.frameBytes();
  frame_.resize(frameBytes - sizeof header);
  source.ring.copy({reinterpret_cast<uint8_t*>(frame_.data()), frame_.size()}, sizeof header);
  source.ring.pop();
  if (cutShort_) return frameBytes;

  const int64_t room = options_.maxBytes.value_or(INT64_MAX) - bytes_;
  cutShort_ = std::cmp_greater(frame_.size(), room);
  if (cutShort_) frame_.resize(room);
  bytes_ += std::ssize(frame_);
  const bool toErr = header.stream == std::to_underlying(ipc::Stream::kErr);
  emit(source, toErr ? ipc::Stream::kErr : ipc::Stream::kOut, frame_, header.more != 0);
  if (cutShort_) onTooMuch_();
  return frameBytes;
}

void Output::emit(Source& source, ipc::Stream stream, std::string_view text, bool more) {
  std::string& partial = partialOf(source, stream);
  // A write is kept in one piece if it is of moderate size, and otherwise each of its lines.
  const bool waits = more && partial.size() < kLargestWholeWrite;
  size_t complete = waits ? 0 : text.size();
  if (!waits && (options_.wholeLines || more)) complete = text.rfind('\n') + 1;
  if (partial.size() >= kLongestLine && complete == 0) {
    sink_.write(stream, std::exchange(partial, {}).append(options_.wholeLines ? "\n" : ""));
  }
  if (partial.empty() && complete == text.size()) return sink_.write(stream, text);

  if (complete > 0) sink_.write(stream, std::exchange(partial, {}).append(text.substr(0, complete)));
  partial.append(text.substr(complete));
  source.charge.resize(source.partial[0].size() + source.partial[1].size());
}

bool Output::trySleep() {
  bool all = true;
  for (Source& source : sources_) {
    if (!source.asleep) source.asleep = source.broken || source.ring.trySleep();
    all = all && source.asleep;
  }
  return all;
}

}  // namespace bulkhead
