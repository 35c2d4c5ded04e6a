#include "js-api/atomics/waiters.h"

#include "ipc/ports/shared_memory.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

/** How many are parked on this memory, or more if one was killed. At zero a notify needs no call. */
std::atomic_ref<uint32_t> parkedCount(const Buffers::Memory& memory) {
  return std::atomic_ref(*reinterpret_cast<uint32_t*>(memory->bytes().last(kSharedTrailerBytes).data()));
}

}  // namespace

void Waiters::park(const Buffers::Memory& memory, size_t offset, uint32_t ticket) {
  parkedCount(memory)++;
  parked_.emplace(ticket, memory);
  ipc::Link& link = realm_.surroundings().link();
  auto request = link.supervisor().parkRequest(ipc::sizeHint());
  request.setMemory(memory->id());
  request.setOffset(offset);
  request.setTicket(ticket);
  link.expect(kj::mv(request), [this, ticket](auto& answer) {
    parkedCount(parked_.extract(ticket).mapped())--;
    if (answer.getNotified()) notified_.push_back(ticket);
  });
  // Calls are handled in order, so this one's answer says that the first has been.
  askToNotify(memory, offset, 0);
}

bool Waiters::unpark(uint32_t ticket) {
  ipc::Link& link = realm_.surroundings().link();
  auto request = link.supervisor().unparkRequest(ipc::sizeHint());
  request.setTicket(ticket);
  link.tell(kj::mv(request));
  while (parked_.contains(ticket)) link.wait();
  return !std::ranges::contains(notified_, ticket);
}

uint32_t Waiters::notify(const Buffers::Memory& memory, size_t offset, uint32_t count) {
  return parkedCount(memory) == 0 ? 0 : askToNotify(memory, offset, count);
}

uint32_t Waiters::askToNotify(const Buffers::Memory& memory, size_t offset, uint32_t count) {
  ipc::Link& link = realm_.surroundings().link();
  auto request = link.supervisor().notifyRequest(ipc::sizeHint());
  request.setMemory(memory->id());
  request.setOffset(offset);
  request.setCount(count);
  return link.call(kj::mv(request)).getWoken();
}

void Waiters::deliver() {
  // One at a time, so that `unpark` still finds those that wait for their turn.
  for (size_t left = notified_.size(); left > 0; left--) {
    const v8::HandleScope scope(realm_.isolate());
    const uint32_t ticket = notified_.front();
    notified_.pop_front();
    realm_.runTask(Hook::kWakeWaiter, {v8::Integer::NewFromUnsigned(realm_.isolate(), ticket)});
  }
}

}  // namespace bulkhead::js
