#include "worker/context.h"

#include <unistd.h>

#include "js-api/errors/errors.h"
#include "js-api/global/job.h"
#include "worker/interrupts.h"
#include "worker/rehearsal.h"

namespace bulkhead {

namespace {

/**
 * A loop that only calls built-ins can run thousands of times before V8 looks for interrupts, and each
 * of these leaves garbage in ICU. V8 reports their use as they begin, where it is safe to collect.
 */
void onFeatureUse(v8::Isolate* isolate, v8::Isolate::UseCounterFeature feature) {
  const bool isIntl = (feature >= v8::Isolate::kCollator && feature <= v8::Isolate::kDateToLocaleTimeString) ||
                      feature == v8::Isolate::kDisplayNames || feature == v8::Isolate::kDurationFormat;
  if (isIntl) js::Realm::of(isolate).host().serveRequests();
}

}  // namespace

Context::Context(Engine& engine, Birth birth)
    : engine_(engine),
      birth_(std::move(birth)),
      link_(kj::mv(birth_.socket), birth_.vitals()),
      sharedMemory_(link_, [this](size_t bytes) { engine_.meter.expect(bytes); }),
      ports_(link_, sharedMemory_),
      output_(link_),
      treasurer_(engine, link_, ports_, [this] { engine_.isolate()->RequestInterrupt(onInterrupt, this); }),
      loop_(engine, *this, treasurer_) {
  engine.realm().attach(*this);
  engine.isolate()->SetUseCounterCallback(onFeatureUse);
  interrupts::aimAt({.isWanted = hasUrgentRequests, .serve = onInterrupt, .data = this, .wake = loop_.waker()});
}

void Context::run() {
  if (birth_.isSpare) rehearse(engine_.realm());
  auto answer = link_.call(link_.supervisor().readyRequest(ipc::sizeHint()));
  // A poke that came before there was anything to aim it at.
  if (hasUrgentRequests(this)) engine_.isolate()->RequestInterrupt(onInterrupt, this);
  vitals().pulse.wake();
  js::startJob(engine_.realm(), kj::mv(answer));
  loop_.run();
  engine_.realm().finish();
}

void Context::exit(int code, std::string_view error) {
  vitals().setLastWords(error);
  vitals().exitCode = code;
  vitals().ending = ipc::Vitals::kExited;
  _exit(0);
}

void Context::serveRequests() {
  if (vitals().take(ipc::Vitals::kLeaveStack)) treasurer_.exitWithStack();
  if (vitals().take(ipc::Vitals::kCollect)) treasurer_.collectAndTell();
  if (vitals().take(ipc::Vitals::kShowStack)) vitals().showStack(js::currentStack(engine_.isolate()));
}

void Context::onInterrupt(v8::Isolate* /*isolate*/, void* self) { static_cast<Context*>(self)->serveRequests(); }

bool Context::hasUrgentRequests(void* self) {
  constexpr uint32_t kUrgent = ipc::Vitals::kLeaveStack | ipc::Vitals::kCollect | ipc::Vitals::kShowStack;
  return (static_cast<Context*>(self)->vitals().requests & kUrgent) != 0;
}

}  // namespace bulkhead
