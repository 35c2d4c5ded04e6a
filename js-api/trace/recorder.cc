#include "js-api/trace/recorder.h"

#include "ipc/context/link.h"
#include "ipc/debugging/debugging.capnp.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

using ipc::Phase;
using Record = ipc::TraceRecord;

constexpr std::string_view kCutMark = "…\n";

wire::Debugging::Client debuggingOf(ipc::Link& link) { return link.supervisor().castAs<wire::Debugging>(); }

}  // namespace

void Recorder::install(Realm& realm) {
  ipc::Link& link = realm.surroundings().link();
  const auto [answer, descriptors] = link.callForDescriptors(debuggingOf(link).openTraceRequest(ipc::sizeHint()));
  if (descriptors.empty()) return;
  const v8::HandleScope scope(realm.isolate());
  // It lasts as long as the process.
  realm.recorder = new Recorder(realm, ipc::Mapping::shared(descriptors.front(), ipc::kTraceRingBytes), answer.getTab(),
                                answer.getContext());
  realm.isolate()->SetPromiseHook([](v8::PromiseHookType type, v8::Local<v8::Promise> promise, Value parent) {
    Realm::of(v8::Isolate::GetCurrent()).recorder->reactions().onHook(type, promise, parent);
  });
  realm.call(Hook::kStartTracing);
}

Recorder::Recorder(Realm& realm, ipc::Mapping memory, uint64_t tab, uint64_t context)
    : realm_(realm),
      memory_(std::move(memory)),
      ring_(memory_.bytes()),
      tab_(tab),
      context_(context),
      places_(realm.isolate(), *this),
      reactions_(realm.isolate(), *this) {}

void Recorder::begin(Phase phase) {
  if (state_ == State::kInNodesTask) end();
  if (state_ != State::kIdle) return;
  write({.kind = Record::kBegin, .phase = std::to_underlying(phase)});
  state_ = phase == Phase::kIo ? State::kInIo : State::kInTask;
}

void Recorder::end() {
  if (std::exchange(state_, State::kIdle) != State::kIdle) write({.kind = Record::kEnd});
  isEntered_ = false;
}

bool Recorder::beginAnew(Phase phase) {
  if (isEntered_ || state_ == State::kInTask) return false;
  if (state_ == State::kInIo && phase == Phase::kIo) {
    state_ = State::kInSharedTask;
    return true;
  }
  end();
  begin(phase);
  state_ = State::kInNodesTask;
  return true;
}

void Recorder::enter(Phase phase, Wait wait) {
  // Node.js has callbacks of its own that it tells nobody of.
  if (state_ == State::kIdle) beginAnew(Phase::kIo);
  write({.kind = Record::kEnter, .phase = std::to_underlying(phase), .wait = wait});
  isEntered_ = true;
}

void Recorder::leave() {
  if (std::exchange(isEntered_, false)) write({.kind = Record::kLeave});
}

void Recorder::run(Wait wait, Value function) {
  const Places::Id callback = places_.ofFunction(function);
  if (wait != 0 || callback != 0) write({.kind = Record::kRun, .wait = wait, .callback = callback});
}

Recorder::Wait Recorder::queue(Phase phase, Record details) {
  reactions_.catchUp();
  details.kind = Record::kQueue;
  details.phase = std::to_underlying(phase);
  details.wait = lastWait_ = std::max<Wait>(lastWait_ + 1, 1);
  write(details);
  return details.wait;
}

void Recorder::drop(Wait wait) {
  if (wait != 0) write({.kind = Record::kDrop, .wait = wait, .caller = places_.ofCaller()});
}

ipc::Stamp Recorder::notePost() {
  const Record record{.kind = Record::kPost, .caller = places_.ofCaller(), .stamp = stamp()};
  write(record);
  return record.stamp;
}

void Recorder::noteReceipt(const ipc::Stamp& posting, uint16_t flags) {
  write({.kind = Record::kReceive, .flags = flags, .stamp = posting});
}

void Recorder::noteOutput(ipc::Stream stream, std::string_view text) {
  const Record record{
      .kind = Record::kOutput, .caller = places_.ofCaller(), .number = stream == ipc::Stream::kErr ? 1U : 0U};
  if (text.size() <= ipc::kMaxTraceText) return write(record, text);
  write(record, std::string(text.substr(0, ipc::kMaxTraceText - kCutMark.size())).append(kCutMark));
}

void Recorder::noteSource(std::string name, std::string_view text) {
  write({.kind = Record::kSource}, Places::fileOf(std::move(name)));
  if (text.size() > ipc::kMaxTracedSource) return;
  for (size_t at = 0; at < text.size(); at += ipc::kMaxTraceText) {
    write({.kind = Record::kSourceText}, text.substr(at, ipc::kMaxTraceText));
  }
}

ipc::Stamp Recorder::stamp() const { return {.time = ipc::toTicks(Clock::now()), .tab = tab_, .context = context_}; }

void Recorder::write(Record record, std::string_view text) {
  reactions_.catchUp();
  if (record.stamp.time == 0) record.stamp = stamp();
  ipc::Link& link = realm_.surroundings().link();
  while (!ring_.tryWrite(bytesOf(record), asBytes(text))) {
    link.call(debuggingOf(link).flushTraceRequest(ipc::sizeHint()));
  }
}

}  // namespace bulkhead::js
