#include "js-api/hosted/interrupter.h"

#include "js-api/embedding/call_scope.h"
#include "js-api/errors/errors.h"
#include "js-api/hosted/stopwatch.h"

namespace bulkhead::js {
namespace {

constexpr size_t kMostRemembered = 4096;

/** Code that runs for so long only computes, and one that is asked so often without running is blocked. */
constexpr std::chrono::milliseconds kPatience{20};
constexpr unsigned kMostTries = 400;
/** What a stopped call has left behind may use a twentieth of the time, since other calls may depend on it. */
constexpr int kShareDivisor = 20;

/** A promise hook has no data of its own. */
Interrupter* watcher = nullptr;

}  // namespace

void Interrupter::stop(uint32_t call) {
  if (call == 0 || !stopped_.try_emplace(call).second) return;
  order_.push_back(call);
  if (order_.size() <= kMostRemembered) return;
  stopped_.erase(order_.front());
  order_.pop_front();
}

Interrupter::Standing Interrupter::standingOf(uint32_t call) const {
  const auto found = stopped_.find(call);
  if (found == stopped_.end()) return Standing::kFine;
  return found->second.terminations > 1 ? Standing::kSilenced : Standing::kStopped;
}

Interrupter::Place Interrupter::place() const {
  v8::Isolate* isolate = realm_.isolate();
  const v8::HandleScope scope(isolate);
  const auto stack = v8::StackTrace::CurrentStackTrace(isolate, 1);
  if (stack->GetFrameCount() == 0) {
    return realm_.context()->GetMicrotaskQueue()->IsRunningMicrotasks() ? Place::kAmongMicrotasks : Place::kOutside;
  }
  const auto file = stack->GetFrame(isolate, 0)->GetScriptName();
  return !file.IsEmpty() && isRuntimeScript(toUtf8(isolate, file)) ? Place::kInRuntime : Place::kInScript;
}

bool Interrupter::isPatient() {
  const uint64_t turn = realm_.surroundings().vitals().turns;
  if (std::exchange(patientTurn_, turn) != turn) {
    patientSince_ = Stopwatch::cpuTime();
    tries_ = 0;
  }
  return ++tries_ < kMostTries && Stopwatch::cpuTime() - patientSince_ < kPatience;
}

void Interrupter::terminate(uint32_t call) {
  v8::Isolate* isolate = realm_.isolate();
  const v8::HandleScope scope(isolate);
  if (const auto found = stopped_.find(call); found != stopped_.end()) found->second.terminations++;
  realm_.embedding().isInterrupting = true;
  shelf_.takeAll(realm_.context());
  // V8 acts at its next check, and the running microtask may end before that. Another must not be hit in its place.
  if (v8::MicrotaskQueue* queue = realm_.context()->GetMicrotaskQueue(); queue->IsRunningMicrotasks()) {
    const auto spareTheNext = [](void* realm) {
      Embedding& embedding = static_cast<Realm*>(realm)->embedding();
      if (embedding.isInterrupting) embedding.recover();
    };
    queue->EnqueueMicrotask(isolate, spareTheNext, &realm_);
  }
  isolate->TerminateExecution();
}

void Interrupter::watchResumptions() {
  // A trace has the hook.
  if (realm_.recorder != nullptr || std::exchange(isWatching_, true)) return;
  watcher = this;
  realm_.isolate()->SetPromiseHook(
      [](v8::PromiseHookType type, v8::Local<v8::Promise> promise, Value) { watcher->onPromise(type, promise); });
}

void Interrupter::enter(uint32_t call) {
  const auto left = stopped_.find(std::exchange(running_, 0));
  const auto entered = stopped_.find(call);
  if (left == stopped_.end() && entered == stopped_.end()) return;
  const Duration cpuTime = Stopwatch::cpuTime();
  if (left != stopped_.end()) left->second.excess += cpuTime - runningSince_;
  if (entered == stopped_.end()) return;

  running_ = call;
  runningSince_ = cpuTime;
  auto& [terminations, excess, enteredAt] = entered->second;
  const auto now = Clock::now();
  excess = std::max<Duration>(excess - ((now - std::exchange(enteredAt, now)) / kShareDivisor), {});
  watchResumptions();
  if (excess > kPatience && !realm_.embedding().isInterrupting) terminate(call);
}

void Interrupter::stopWatching() {
  if (std::exchange(isWatching_, false)) realm_.isolate()->SetPromiseHook(nullptr);
}

/** Each `await` and `then` makes a promise, which V8 names again just before it runs what was waiting. */
void Interrupter::onPromise(v8::PromiseHookType type, v8::Local<v8::Promise> promise) {
  v8::Isolate* isolate = realm_.isolate();
  const uint32_t scope = CallScope::current(isolate);
  if (!isStopped(scope) || realm_.embedding().isInterrupting) return;
  const v8::HandleScope handles(isolate);
  const auto mark = v8::Private::ForApi(isolate, toJs(isolate, "resumesScript"));
  if (type == v8::PromiseHookType::kInit && place() == Place::kInScript) {
    std::ignore = promise->SetPrivate(realm_.context(), mark, v8::True(isolate));
  } else if (type == v8::PromiseHookType::kBefore && promise->HasPrivate(realm_.context(), mark).FromMaybe(false)) {
    terminate(scope);
  }
}

void Interrupter::recover() {
  realm_.isolate()->CancelTerminateExecution();
  realm_.embedding().isInterrupting = false;
  // What a stopped call has queued since is how it would have gone on.
  shelf_.putBack(
      realm_.context(), [this](auto data) { return standingOf(CallScope::of(data)) != Standing::kSilenced; },
      [this](auto data) { return !isStopped(CallScope::of(data)); });
}

}  // namespace bulkhead::js
