// The recorder, as trace.ts declares it.
#include "js-api/natives.h"
#include "js-api/realm.h"
#include "js-api/trace/recorder.h"

namespace bulkhead::js {
namespace {

using Record = ipc::TraceRecord;

Recorder& recorderOf(Call call) { return *Realm::of(call).recorder; }

ipc::Phase toPhase(Value number) { return static_cast<ipc::Phase>(toIndex(number)); }

ipc::Stamp toStamp(Call call, Value time) {
  ipc::Stamp stamp = recorderOf(call).stamp();
  stamp.time = static_cast<int64_t>(toNumber(time));
  return stamp;
}

uint32_t toDelay(Value milliseconds) {
  return static_cast<uint32_t>(std::min<double>(INT32_MAX, toNumber(milliseconds)));
}

void traceQueue(Call call) {
  Recorder& recorder = recorderOf(call);
  Record details{.callback = recorder.places().ofFunction(call[1]),
                 .caller = recorder.places().ofCaller(),
                 .number = call[2]->IsNumber() ? toDelay(call[2]) : 0};
  if (call[3]->IsTrue()) details.flags = Record::kRepeats;
  call.GetReturnValue().Set(recorder.queue(toPhase(call[0]), details));
}

void traceQueuedEarlier(Call call) {
  const Record details{.flags = Record::kEarlier, .caller = toIndex(call[0]), .stamp = toStamp(call, call[1])};
  call.GetReturnValue().Set(recorderOf(call).queue(ipc::Phase::kIo, details));
}

void traceDrop(Call call) { recorderOf(call).drop(toIndex(call[0])); }

void traceTask(Call call) { call.GetReturnValue().Set(recorderOf(call).beginAnew(toPhase(call[0]))); }

void traceEnter(Call call) { recorderOf(call).enter(toPhase(call[0]), toIndex(call[1])); }

void traceLeave(Call call) { recorderOf(call).leave(); }

void traceRun(Call call) { recorderOf(call).run(toIndex(call[0])); }

void traceCallback(Call call) { recorderOf(call).run(0, call[0]); }

void traceThen(Call call) {
  if (call[0]->IsPromise()) recorderOf(call).reactions().expectThen(call[0].As<v8::Promise>(), call[1], call[2]);
}

void traceCaller(Call call) { call.GetReturnValue().Set(recorderOf(call).places().ofCaller()); }

void traceStamp(Call call) { call.GetReturnValue().Set(static_cast<double>(recorderOf(call).stamp().time)); }

void traceReceipt(Call call) { recorderOf(call).noteReceipt(toStamp(call, call[0]), Record::kIsTask); }

void traceSource(Call call) {
  recorderOf(call).noteSource(toUtf8(call.GetIsolate(), call[0]), toUtf8(call.GetIsolate(), call[1]));
}

constexpr auto kNatives = std::to_array<Native>({
    {"traceQueue", traceQueue},
    {"traceQueuedEarlier", traceQueuedEarlier},
    {"traceDrop", traceDrop},
    {"traceTask", traceTask},
    {"traceEnter", traceEnter},
    {"traceLeave", traceLeave},
    {"traceRun", traceRun},
    {"traceCallback", traceCallback},
    {"traceThen", traceThen},
    {"traceCaller", traceCaller},
    {"traceStamp", traceStamp},
    {"traceReceipt", traceReceipt},
    {"traceSource", traceSource},
});
const Registration kRegistration(kNatives);

}  // namespace
}  // namespace bulkhead::js
