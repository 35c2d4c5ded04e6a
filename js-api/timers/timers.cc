#include "js-api/timers/timers.h"

#include "js-api/natives.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

void startTimer(Call call) {
  Realm::of(call).timers.add(toIndex(call[0]), Clock::now(), toIndex(call[1]), call[2]->IsTrue());
}

void cancelTimer(Call call) { Realm::of(call).timers.cancel(toIndex(call[0])); }

void setBackgroundTimers(Call call) { Realm::of(call).timers.setBackgroundCount(toIndex(call[0])); }

void scheduleImmediate(Call call) { Realm::of(call).pendingImmediates++; }

void scheduleTicks(Call call) { Realm::of(call).hasTicks = true; }

void enqueueMicrotask(Call call) { call.GetIsolate()->EnqueueMicrotask(call[0].As<v8::Function>()); }

void now(Call call) { call.GetReturnValue().Set(Realm::of(call).now()); }

void timeOrigin(Call call) {
  const auto sinceOrigin = Clock::now() - Realm::of(call).timeOrigin;
  call.GetReturnValue().Set(Milliseconds(std::chrono::system_clock::now().time_since_epoch() - sinceOrigin).count());
}

constexpr auto kNatives = std::to_array<Native>({
    {"startTimer", startTimer},
    {"cancelTimer", cancelTimer},
    {"setBackgroundTimers", setBackgroundTimers},
    {"scheduleImmediate", scheduleImmediate},
    {"scheduleTicks", scheduleTicks},
    {"enqueueMicrotask", enqueueMicrotask},
    {"now", now},
    {"timeOrigin", timeOrigin},
});
const Registration kRegistration(kNatives);

}  // namespace

void runTimers(Realm& realm) {
  const auto limit = Clock::now();
  while (const auto id = realm.timers.takeDue(limit)) {
    const v8::HandleScope scope(realm.isolate());
    realm.runTask(Hook::kFireTimer, {v8::Integer::NewFromUnsigned(realm.isolate(), *id)});
  }
}

void runImmediates(Realm& realm) {
  for (size_t left = std::exchange(realm.pendingImmediates, 0); left > 0; left--) {
    const v8::HandleScope scope(realm.isolate());
    realm.runTask(Hook::kRunImmediate);
  }
}

}  // namespace bulkhead::js
