#include "js-api/errors/rejections.h"

#include "js-api/embedding/call_scope.h"
#include "js-api/errors/errors.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

/** Marks the promises that have been reported as unhandled. */
v8::Local<v8::Private> reportedMark(v8::Isolate* isolate) {
  return v8::Private::ForApi(isolate, v8::String::NewFromUtf8Literal(isolate, "reported"));
}

}  // namespace

void Rejections::track(Realm& realm, const v8::PromiseRejectMessage& event) {
  v8::Isolate* isolate = realm.isolate();
  const auto promise = event.GetPromise();
  if (event.GetEvent() == v8::kPromiseRejectWithNoHandler) {
    // Most get a handler within the task, and one task may reject any number.
    if (pending_.size() >= sweepAt_) {
      pending_.remove_if([&](const Pending& it) { return !it.handledLate && it.promise.Get(isolate)->HasHandler(); });
      sweepAt_ = (2 * pending_.size()) + 64;
    }
    const auto place = event.GetValue()->IsNativeError() ? v8::Local<v8::Message>()
                                                         : v8::Exception::CreateMessage(isolate, event.GetValue());
    pending_.push_back({.promise = {isolate, promise},
                        .place = {isolate, place},
                        .handledLate = false,
                        .call = CallScope::current(isolate)});
  } else if (event.GetEvent() == v8::kPromiseHandlerAddedAfterReject &&
             promise->HasPrivate(realm.context(), reportedMark(isolate)).FromMaybe(false)) {
    pending_.push_back({.promise = {isolate, promise}, .place = {}, .handledLate = true});
  }
}

bool Rejections::reportFirst(Realm& realm) {
  v8::Isolate* isolate = realm.isolate();
  const v8::HandleScope scope(isolate);
  const Pending first = std::move(pending_.front());
  pending_.pop_front();
  const auto promise = first.promise.Get(isolate);
  const CallScope callScope(isolate, first.call);
  const Value reason = promise->Result();
  if (first.handledLate) {
    realm.call(Hook::kReportHandledRejection, {promise, reason});
  } else if (!promise->HasHandler()) {
    promise->SetPrivate(realm.context(), reportedMark(isolate), v8::True(isolate));
    const auto place = first.place.IsEmpty() ? v8::Exception::CreateMessage(isolate, reason) : first.place.Get(isolate);
    realm.call(Hook::kReportRejection, {promise, reason, describePlace(realm, place)});
  }
  return true;
}

}  // namespace bulkhead::js
