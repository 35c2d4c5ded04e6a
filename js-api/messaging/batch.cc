// Hands a port's messages to the script. Entering JavaScript costs more than a small message does, so `deliver` in
// deliver.ts stays there and fetches those that wait behind the first. Each is still a task of its own.
#include "js-api/messaging/batch.h"

#include <ctime>

#include "js-api/clone/reader.h"
#include "js-api/messaging/port_binding.h"
#include "js-api/natives.h"

namespace bulkhead::js {
namespace {

/** Then the other ports have their turn, and the event loop looks at the clock. */
constexpr unsigned kLongestBatch = 32;

/** Changes every few milliseconds, which ends a batch of slow tasks. The exact clock would add a tenth to a fast one.
 */
int64_t coarseTime() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return time.tv_nsec;
}

/** The arguments of `deliver`. */
struct Arrival {
  MessageKind kind = MessageKind::kUnreadable;
  Value data;
  Value ports;
};

/** Begins the message's task. Needs a TryCatch. */
Arrival unpack(Realm& realm, ipc::Message message) {
  realm.beginTask(ipc::Phase::kMessage);
  clone::StructuredReader reader(realm);
  if (Value data; reader.read(message).ToLocal(&data)) return {MessageKind{reader.kind()}, data, reader.ports()};
  return {.data = v8::Undefined(realm.isolate()), .ports = v8::Undefined(realm.isolate())};
}

struct Batch {
  unsigned left = kLongestBatch;
  int64_t began = coarseTime();
  bool isInTask = true;
  /** One that is more than its data, and so has ended the batch. Its task has begun. */
  MessageKind kind{};
  v8::Global<v8::Value> data{};
  v8::Global<v8::Value> ports{};
};

Batch* current = nullptr;

/** Ends the running task, and returns the data of the port's next message. Returns the port to end the batch. */
void nextInBatch(Call call) {
  Realm& realm = Realm::of(call);
  Batch& batch = *current;
  call.GetReturnValue().Set(call[0]);
  if (--batch.left == 0 || coarseTime() != batch.began) return;

  // With a script below it, what a tick throws would not be reported otherwise.
  v8::TryCatch failure(realm.isolate());
  failure.SetVerbose(true);
  batch.isInTask = false;
  realm.endTask();
  if (failure.HasTerminated()) return;
  failure.SetVerbose(false);

  PortBinding* binding = PortBinding::of(call[0]);
  auto message = binding != nullptr ? binding->port().takeRemoteMessage() : std::nullopt;
  if (!message) return;
  batch.isInTask = true;
  const Arrival arrival = unpack(realm, std::move(*message));
  if (arrival.kind == MessageKind::kMessage && arrival.ports->IsUndefined()) {
    return call.GetReturnValue().Set(arrival.data);
  }
  batch.kind = arrival.kind;
  batch.data.Reset(realm.isolate(), arrival.data);
  batch.ports.Reset(realm.isolate(), arrival.ports);
}

constexpr auto kNatives = std::to_array<Native>({{"nextInBatch", nextInBatch}});
const Registration kRegistration(kNatives);

Value toJs(v8::Isolate* isolate, MessageKind kind) { return v8::Integer::New(isolate, std::to_underlying(kind)); }

}  // namespace

void deliverBatch(Realm& realm, Value target, ipc::Message first) {
  v8::Isolate* isolate = realm.isolate();
  Arrival arrival;
  {
    const v8::TryCatch unreadable(isolate);
    arrival = unpack(realm, std::move(first));
  }
  // Looked up only now: reading a value can run a script.
  PortBinding* binding = PortBinding::of(target);
  // Node.js runs its ticks only once the call has returned, so it gets no batches.
  if (realm.node != nullptr || binding == nullptr || !binding->port().hasRemoteMessage()) {
    return realm.runTask(Hook::kDeliver, {target, toJs(isolate, arrival.kind), arrival.data, arrival.ports});
  }

  Batch batch;
  Batch* const outer = std::exchange(current, &batch);
  realm.call(Hook::kDeliver, {target, toJs(isolate, arrival.kind), arrival.data, arrival.ports, v8::True(isolate)});
  current = outer;
  if (!batch.data.IsEmpty()) {
    realm.runTask(Hook::kDeliver,
                  {target, toJs(isolate, batch.kind), batch.data.Get(isolate), batch.ports.Get(isolate)});
  } else if (batch.isInTask) {
    realm.endTask();
  }
}

}  // namespace bulkhead::js
