#include "js-api/realm.h"

#include "js-api/libnode/microtask_shelf.h"
#include "js-api/real_node.h"
#include "js-api/trace/recorder.h"

namespace bulkhead::js {
namespace {

ipc::Phase phaseOf(Hook hook) {
  switch (hook) {
    case Hook::kFireTimer:
      return ipc::Phase::kTimer;
    case Hook::kRunImmediate:
      return ipc::Phase::kImmediate;
    case Hook::kDeliverClose:
      return ipc::Phase::kClose;
    case Hook::kWakeWaiter:
      return ipc::Phase::kWaitAsync;
    case Hook::kBeforeExit:
      return ipc::Phase::kExit;
    default:
      return ipc::Phase::kScript;
  }
}

}  // namespace

Realm::Realm(v8::Isolate* isolate, v8::Local<v8::Context> context, v8::Local<v8::Object> hooks, Bytes bundles)
    : bundles(bundles), isolate_(isolate), context_(isolate, context), microtasks_(context->GetMicrotaskQueue()) {
  isolate->SetData(0, this);
  isolate->SetMicrotasksPolicy(v8::MicrotasksPolicy::kExplicit);
  for (size_t i = 0; i < kHookNames.size(); i++) {
    const Value hook = hooks->Get(context, toJs(isolate, kHookNames[i])).ToLocalChecked();
    if (hook->IsFunction()) hooks_[i].Reset(isolate, hook.As<v8::Function>());
  }
  call(Hook::kPrepare).ToLocalChecked();
}

v8::MaybeLocal<v8::Value> Realm::call(Hook hook, std::initializer_list<Value> arguments) const {
  return hooks_[std::to_underlying(hook)].Get(isolate_)->Call(isolate_, context(), v8::Undefined(isolate_),
                                                              static_cast<int>(arguments.size()),
                                                              const_cast<Value*>(arguments.begin()));
}

void Realm::callInTask(Hook hook, std::initializer_list<Value> arguments) const {
  if (node != nullptr) return node->runAsCallback([&] { call(hook, arguments); });
  call(hook, arguments);
}

void Realm::runTask(Hook hook, std::initializer_list<Value> arguments) {
  if (recorder != nullptr) recorder->begin(phaseOf(hook));
  callInTask(hook, arguments);
  endTask();
}

void Realm::traceBeginning(ipc::Phase phase) const { recorder->begin(phase); }

void Realm::endTask() {
  do {
    if (embedding_->isInterrupting) embedding_->recover();
    if (node != nullptr) {
      node->runTicks();
      continue;
    }
    // A tick that throws is reported, and leaves the flag set for those behind it.
    while (hasTicks && !embedding_->isInterrupting) hasTicks = call(Hook::kRunTicks).IsEmpty();
    if (!embedding_->isInterrupting) isolate_->PerformMicrotaskCheckpoint();
  } while (hasTicks || embedding_->isInterrupting || rejections.reportNext(*this));
  ipc::bump(surroundings_->vitals().turns);
  if (recorder != nullptr) recorder->end();
  if (closing) finish();
}

bool Realm::endQuietTask() {
  if (hasTicks || closing || embedding_->isInterrupting || node != nullptr || recorder != nullptr) return false;
  if (rejections.hasAny() || libnode::hasMicrotasks(microtasks_)) return false;
  ipc::bump(surroundings_->vitals().turns);
  return true;
}

void Realm::finish() {
  const v8::HandleScope scope(isolate_);
  beginTask(ipc::Phase::kExit);
  call(Hook::kFinish, {v8::Boolean::New(isolate_, closing)});
  surroundings_->exit(1, "the script broke the runtime's own code");
  std::unreachable();
}

void Realm::throwDomException(const char* name, std::string_view message) const {
  Value exception;
  if (call(Hook::kNewDomException, {toJs(isolate_, message), toJs(isolate_, name)}).ToLocal(&exception)) {
    isolate_->ThrowException(exception);
  }
}

}  // namespace bulkhead::js
