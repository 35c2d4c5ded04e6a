// A context's side of the locks that the supervisor holds. requests.ts declares the natives.
#include <unordered_map>
#include <unordered_set>

#include "ipc/context/link.h"
#include "ipc/sharing/sharing.capnp.h"
#include "js-api/messaging/messaging.h"
#include "js-api/natives.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

/** So that a script that asks in a loop does not leave more answers unread than it may. */
constexpr uint64_t kMostUnanswered = ipc::kMaxCallsInFlight / 4;

class Locks {
 public:
  Locks(Realm& realm, Value listener)
      : realm_(realm), link_(realm.surroundings().link()), listener_(realm.isolate(), listener.As<v8::Function>()) {}

  wire::Locks::Client client() { return link_.supervisor().castAs<wire::Locks>(); }

  uint64_t request(std::string name, bool isShared, wire::IfBusy ifBusy) {
    const size_t hash = std::hash<std::string>()(name);
    const size_t index = hash % slots_.size();
    Slot& slot = slots_[index];
    ipc::LockWord& word = link_.vitals().lockWords[index];
    if (slot.ticket != 0 && slot.name == name) {
      const auto inUse = requests_.find(slot.ticket);
      // Nothing may overtake a request that is on its way: not this one, and not a release.
      if (inUse != requests_.end()) {
        inUse->second.slot.reset();
      } else if (!isShared && waiting_.empty() && word.reuse()) {
        add(slot.ticket, {.hash = hash, .slot = index, .isHeld = true});
        deliver(slot.ticket, wire::LockNews::GRANTED);
        return slot.ticket;
      }
      word.recall();
    }

    const uint64_t ticket = ++lastTicket_;
    const bool takesSlot = !isShared && !requests_.contains(slot.ticket);
    auto change = client().changeRequest(ipc::sizeHint(name.size() + 64));
    auto wanted = change.initRequest();
    wanted.setTicket(ticket);
    wanted.setName(ipc::toWire(name));
    wanted.setIsShared(isShared);
    wanted.setIfBusy(ifBusy);
    if (takesSlot) {
      change.setRelease(slot.ticket);
      wanted.setHasWord(true);
      wanted.setWord(index);
      word.begin();
      slot = {.name = std::move(name), .ticket = ticket};
    }
    add(ticket, {.hash = hash, .slot = takesSlot ? std::optional(index) : std::nullopt});
    send(kj::mv(change));
    return ticket;
  }

  /** Once this returns, no context finds the lock held by this request. */
  void release(uint64_t ticket) {
    const auto request = remove(ticket);
    if (!request) return;
    if (request->slot) {
      ipc::LockWord& word = link_.vitals().lockWords[*request->slot];
      if (!request->isHeld) word.recall();
      if (word.keep()) return;
      slots_[*request->slot].ticket = 0;
    }
    auto change = client().changeRequest(ipc::sizeHint());
    change.setRelease(ticket);
    // Without a word, only the answer says that the supervisor knows. That is no matter if the lock is not left free.
    send(kj::mv(change), /*waitsForEvents=*/request->slot || waiting_.contains(request->hash));
  }

 private:
  /** The last exclusive request that has used one of the `lockWords`. After its release it is kept for the next. */
  struct Slot {
    std::string name;
    uint64_t ticket = 0;
  };
  struct Request {
    /** Of its name. */
    size_t hash;
    std::optional<size_t> slot;
    bool isHeld = false;
  };

  void add(uint64_t ticket, Request request) {
    requests_.emplace(ticket, request);
    if (!request.isHeld) waiting_.insert(request.hash);
    updateHold();
  }

  std::optional<Request> remove(uint64_t ticket) {
    const auto removed = requests_.extract(ticket);
    if (!removed) return std::nullopt;
    if (!removed.mapped().isHeld) waiting_.erase(waiting_.find(removed.mapped().hash));
    updateHold();
    return removed.mapped();
  }

  /** A thread of Node.js may end while it holds a lock. A browser's worker goes on holding it. */
  void updateHold() { realm_.io.setAwaitsOthers(realm_.node != nullptr ? !waiting_.empty() : !requests_.empty()); }

  void send(capnp::Request<wire::Locks::ChangeParams, wire::Locks::ChangeResults> change, bool waitsForEvents = true) {
    change.setWaits(waitsForEvents);
    link_.expect(kj::mv(change), [this, number = ++sent_](auto& answer) {
      answered_ = std::max(answered_, number);
      for (const auto event : answer.getEvents()) deliver(event.getTicket(), event.getKind());
    });
    link_.flush();
    while (sent_ - answered_ > (waitsForEvents ? kMostUnanswered : 0)) link_.wait();
    if (!waitsForEvents) listen();
  }

  /** Events come only in answers. */
  void listen() {
    if (answered_ == sent_ && !requests_.empty()) send(client().changeRequest(ipc::sizeHint()));
  }

  /** Does not touch V8. */
  void deliver(uint64_t ticket, wire::LockNews news) {
    realm_.io.post(Io::Phase::kPoll, [this, ticket, news] {
      if (note(ticket, news)) {
        v8::Isolate* isolate = realm_.isolate();
        realm_.io.call(listener_, {v8::Number::New(isolate, static_cast<double>(ticket)),
                                   v8::Integer::New(isolate, std::to_underlying(news))});
        // Most locks are released by then, and that call listens too.
        realm_.endTask();
      }
      listen();
    });
  }

  /** False for a request that has been given up meanwhile. */
  bool note(uint64_t ticket, wire::LockNews news) {
    const auto request = remove(ticket);
    if (!request) return false;
    if (news == wire::LockNews::GRANTED) {
      add(ticket, {.hash = request->hash, .slot = request->slot, .isHeld = true});
    } else if (request->slot) {
      slots_[*request->slot].ticket = 0;
    }
    return true;
  }

  Realm& realm_;
  ipc::Link& link_;
  v8::Global<v8::Function> listener_;
  std::array<Slot, std::tuple_size_v<ipc::LockWords>> slots_;
  /** Those that the script has made, and not released. */
  std::unordered_map<uint64_t, Request> requests_;
  /** The hashes of those that are not held yet. */
  std::unordered_multiset<size_t> waiting_;
  uint64_t lastTicket_ = 0;
  uint64_t sent_ = 0;
  uint64_t answered_ = 0;
};

Locks* locks = nullptr;

void listenForLocks(Call call) { locks = new Locks(Realm::of(call), call[0]); }

void requestLock(Call call) {
  auto name = toName(call.GetIsolate(), call[0]);
  if (!name) return;
  const uint64_t ticket =
      locks->request(std::move(*name), call[1]->IsTrue(), static_cast<wire::IfBusy>(toIndex(call[2])));
  call.GetReturnValue().Set(static_cast<double>(ticket));
}

void releaseLock(Call call) { locks->release(static_cast<uint64_t>(toNumber(call[0]))); }

void queryLocks(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  ipc::Link& link = Realm::of(call).surroundings().link();
  // A context may have asked for a lock, and told this one so through a lane.
  link.call(link.supervisor().catchUpRequest(ipc::sizeHint()));
  const auto answer = link.call(link.supervisor().castAs<wire::Locks>().queryRequest(ipc::sizeHint()));
  if (answer.getIsTooLong()) return;
  v8::LocalVector<v8::Value> all(isolate);
  for (const auto lock : answer.getLocks()) {
    all.push_back(toJsArray(
        isolate,
        {toJs(isolate, ipc::toString(lock.getName())), v8::Number::New(isolate, static_cast<double>(lock.getContext())),
         v8::Boolean::New(isolate, lock.getIsShared()), v8::Boolean::New(isolate, lock.getIsHeld())}));
  }
  call.GetReturnValue().Set(toJsArray(isolate, all));
}

constexpr auto kNatives = std::to_array<Native>({
    {"listenForLocks", listenForLocks},
    {"requestLock", requestLock},
    {"releaseLock", releaseLock},
    {"queryLocks", queryLocks},
});
const Registration kRegistration(kNatives);

}  // namespace
}  // namespace bulkhead::js
