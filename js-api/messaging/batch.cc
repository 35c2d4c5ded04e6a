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
constexpr size_t kLongestBatch = 32;
/** A larger one takes so long to read that an entry of its own adds little. */
constexpr size_t kLargestInBatch = 2 * kKiB;

/** Changes every few milliseconds, which ends a batch of slow tasks. The exact clock would slow a fast one. */
int64_t coarseTime() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return time.tv_nsec;
}

struct Batch {
  /** Only those that were waiting when it began, which is the time that their events have. */
  size_t left;
  int64_t began = coarseTime();
  bool isInTask = true;
};

Batch* current = nullptr;

/** False if the script is being stopped. */
bool endTask(Realm& realm) {
  if (realm.endQuietTask()) return true;
  // With a script below it, what a tick throws would not be reported otherwise.
  v8::TryCatch failure(realm.isolate());
  failure.SetVerbose(true);
  realm.endTask();
  return !failure.HasTerminated();
}

/** Ends the running task, and returns the data of the port's next message. Returns the port to end the batch. */
void nextInBatch(Call call) {
  Realm& realm = Realm::of(call);
  Batch& batch = *current;
  call.GetReturnValue().Set(call[0]);
  if (batch.left-- == 0 || coarseTime() != batch.began) return;
  batch.isInTask = false;
  PortBinding* binding = endTask(realm) ? PortBinding::of(call[0]) : nullptr;
  if (binding == nullptr) return;

  std::array<uint8_t, kLargestInBatch> room;
  const Bytes clone = binding->port().peekPlain(room);
  Value data;
  if (!clone::readPlainMessage(realm, clone, std::to_underlying(MessageKind::kMessage)).ToLocal(&data)) return;
  // A debugger's command could have closed the port meanwhile.
  if (PortBinding::of(call[0]) == nullptr) return;
  binding->port().dropPeeked();
  batch.isInTask = true;
  realm.beginTask(ipc::Phase::kMessage);
  call.GetReturnValue().Set(data);
}

constexpr auto kNatives = std::to_array<Native>({{"nextInBatch", nextInBatch}});
const Registration kRegistration(kNatives);

}  // namespace

void deliverBatch(Realm& realm, Value target, ipc::Message first) {
  v8::Isolate* isolate = realm.isolate();
  Value kind = v8::Integer::New(isolate, std::to_underlying(MessageKind::kUnreadable));
  Value data = v8::Undefined(isolate);
  Value ports = data;
  realm.beginTask(ipc::Phase::kMessage);
  {
    const v8::TryCatch unreadable(isolate);
    clone::StructuredReader reader(realm);
    if (Value read; reader.read(first).ToLocal(&read)) {
      kind = v8::Integer::New(isolate, reader.kind());
      data = read;
      ports = reader.ports();
    }
    // It may lie in the port's lane.
    first = {};
  }
  // Looked up only now: reading a value can run a script.
  PortBinding* binding = PortBinding::of(target);
  // Node.js runs its ticks only once the call has returned, so it gets no batches.
  const size_t waiting = realm.node == nullptr && binding != nullptr ? binding->port().countWaiting() : 0;
  if (waiting == 0) return realm.runTask(Hook::kDeliver, {target, kind, data, ports});

  Batch batch{.left = std::min(waiting, kLongestBatch - 1)};
  Batch* const outer = std::exchange(current, &batch);
  realm.call(Hook::kDeliver, {target, kind, data, ports, v8::Number::New(isolate, realm.now())});
  current = outer;
  if (batch.isInTask) realm.endTask();
}

}  // namespace bulkhead::js
