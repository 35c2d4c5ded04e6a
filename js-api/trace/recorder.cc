#include "js-api/trace/recorder.h"

#include <fmt/format.h>

#include "ipc/context/link.h"
#include "ipc/debugging/debugging.capnp.h"
#include "js-api/errors/errors.h"
#include "js-api/natives.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

/** The runtime's own frames between a script's call and the native one are fewer than this. */
constexpr int kFramesSearched = 16;
constexpr size_t kLongestFile = 400;

wire::Debugging::Client debuggingOf(ipc::Link& link) { return link.supervisor().castAs<wire::Debugging>(); }

/** As trace_record.h has it. Empty unless the file is the script's own. */
std::string formatPlace(v8::Isolate* isolate, Value function, Value file, int line) {
  const auto text = [&](Value name) { return !name.IsEmpty() && name->IsString() ? toUtf8(isolate, name) : ""; };
  std::string path = text(file);
  if (path.empty() || isRuntimeScript(path)) return "";
  // A data: URL is its whole script, and of any other name the end says most.
  if (path.starts_with("data:")) path = "data:";
  path.erase(0, path.size() - std::min(path.size(), kLongestFile));
  return fmt::format("{}\n{}:{}", text(function).substr(0, 80), path, line);
}

std::string placeOfFunction(v8::Isolate* isolate, Value callback) {
  if (!callback->IsFunction()) return "";
  auto function = callback.As<v8::Function>();
  while (function->GetBoundFunction()->IsFunction()) function = function->GetBoundFunction().As<v8::Function>();
  return formatPlace(isolate, function->GetDebugName(), function->GetScriptOrigin().ResourceName(),
                     function->GetScriptLineNumber() + 1);
}

Recorder& recorderOf(Call call) { return *Realm::of(call).recorder; }

void traceCallback(Call call) {
  recorderOf(call).noteCallback(call[0]);
  if (call[1]->IsString()) recorderOf(call).noteOrigin(toUtf8(call.GetIsolate(), call[1]));
}

void traceCaller(Call call) { call.GetReturnValue().Set(toJs(call.GetIsolate(), recorderOf(call).placeOfCaller())); }

void traceStamp(Call call) { call.GetReturnValue().Set(static_cast<double>(recorderOf(call).stamp().time)); }

void traceCause(Call call) {
  ipc::Stamp posting = recorderOf(call).stamp();
  posting.time = static_cast<int64_t>(toNumber(call[0]));
  recorderOf(call).noteCause(posting);
}

constexpr auto kNatives = std::to_array<Native>({
    {"traceCallback", traceCallback},
    {"traceCaller", traceCaller},
    {"traceStamp", traceStamp},
    {"traceCause", traceCause},
});
const Registration kRegistration(kNatives);

}  // namespace

void Recorder::install(Realm& realm) {
  ipc::Link& link = realm.surroundings().link();
  const auto [answer, descriptors] = link.callForDescriptors(debuggingOf(link).openTraceRequest(ipc::sizeHint()));
  if (descriptors.empty()) return;
  // It lasts as long as the process.
  realm.recorder = new Recorder(realm, ipc::Mapping::shared(descriptors.front(), ipc::kTraceRingBytes), answer.getTab(),
                                answer.getContext());
  const v8::HandleScope scope(realm.isolate());
  realm.call(Hook::kStartTracing);
}

Recorder::Recorder(Realm& realm, ipc::Mapping memory, uint64_t tab, uint64_t context)
    : realm_(realm), memory_(std::move(memory)), ring_(memory_.bytes()), tab_(tab), context_(context) {}

void Recorder::begin(ipc::Phase phase) {
  if (std::exchange(inTask_, true)) return;
  // The supervisor knows the script's name.
  named_ = phase == ipc::Phase::kScript;
  place_.clear();
  write({.kind = ipc::TraceRecord::kBegin, .phase = std::to_underlying(phase), .stamp = stamp()});
}

void Recorder::end() {
  write({.kind = ipc::TraceRecord::kEnd, .phase = 0, .stamp = stamp()});
  inTask_ = hasBegunAnew_ = false;
}

void Recorder::beginAnew(ipc::Phase phase) {
  if (hasBegunAnew_ || phase != ipc::Phase::kIo) end();
  begin(phase);
  hasBegunAnew_ = true;
}

void Recorder::noteCallback(Value callback) {
  if (named_) return;
  std::string place = placeOfFunction(realm_.isolate(), callback);
  named_ = !place.empty();
  setPlace(std::move(place));
}

void Recorder::noteOrigin(std::string place) {
  if (!named_ && place_.empty()) setPlace(std::move(place));
}

void Recorder::setPlace(std::string place) {
  if (place.empty()) return;
  place_ = std::move(place);
  write({.kind = ipc::TraceRecord::kPlace, .phase = 0, .stamp = {}}, place_);
}

std::string Recorder::placeOfCaller() const {
  v8::Isolate* isolate = realm_.isolate();
  const v8::HandleScope scope(isolate);
  const auto stack = v8::StackTrace::CurrentStackTrace(isolate, kFramesSearched);
  for (int i = 0; i < stack->GetFrameCount(); i++) {
    const auto frame = stack->GetFrame(isolate, i);
    std::string place = formatPlace(isolate, frame->GetFunctionName(), frame->GetScriptName(), frame->GetLineNumber());
    if (!place.empty()) return place;
  }
  return place_;
}

ipc::Stamp Recorder::stamp() const { return {.time = ipc::toTicks(Clock::now()), .tab = tab_, .context = context_}; }

void Recorder::noteCause(const ipc::Stamp& posting) {
  write({.kind = ipc::TraceRecord::kCause, .phase = 0, .stamp = posting});
}

void Recorder::write(const ipc::TraceRecord& record, std::string_view text) {
  // A debugger's evaluation is no task.
  if (!inTask_) return;
  ipc::Link& link = realm_.surroundings().link();
  while (!ring_.tryWrite(bytesOf(record), asBytes(text))) {
    link.call(debuggingOf(link).flushTraceRequest(ipc::sizeHint()));
  }
}

}  // namespace bulkhead::js
