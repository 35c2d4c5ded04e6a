#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ipc/context/lock_words.h"
#include "ipc/sharing/sharing.capnp.h"
#include "supervisor/base/account.h"
#include "supervisor/base/chores.h"

// https://w3c.github.io/web-locks/#algorithms. Trees stand in for hash tables, whose growth would hold up the loop.
namespace bulkhead {

class LockClient;

/** The locks of one origin. */
class LockManager : public std::enable_shared_from_this<LockManager> {
 public:
  struct Request;
  struct Lock {
    std::list<Request*> holders;
    std::list<Request*> queue;
  };
  using Locks = std::map<std::string, Lock>;

  struct Request {
    LockClient* client;
    uint64_t ticket;
    bool isShared;
    wire::IfBusy ifBusy;
    /** Null if it has none. */
    ipc::LockWord* word;
    Charge charge{};
    bool isHeld = false;
    Locks::iterator lock{};
    std::list<Request*>::iterator place{};
  };

  /** All that are in use or waited for, each lock's in their order. Nothing if they are too many for one answer. */
  std::optional<std::vector<const Request*>> query() const;

  /** Whether a chore has yet to pass a lock on. */
  bool isBusy() const { return chores_ > 0; }

 private:
  friend class LockClient;

  void add(Request& request, const std::string& name, Chores& chores);
  /** Takes the request out of its lock and its client, which destroys it. */
  static void remove(Request& request);
  void addChore(Chores& chores, Chores::Step step);
  /** Grants what can be granted, as a chore. It also forgets a lock that nobody wants. */
  void advance(const std::string& name, Chores& chores);
  /** Deals with one request, and says whether there may be more to do. */
  static bool step(Lock& lock);

  Locks locks_;
  size_t chores_ = 0;
};

/** One context's requests. */
class LockClient : public std::enable_shared_from_this<LockClient> {
 public:
  struct Event {
    uint64_t ticket;
    wire::LockNews kind;
  };

  /** One link of a deadlock: `waiter` wants the lock, which the next link's waiter holds. */
  struct Wait {
    const LockClient* waiter;
    std::string_view lock;
  };

  /** `words` must last until `leave`. */
  LockClient(std::shared_ptr<LockManager> manager, uint64_t context, std::shared_ptr<Account> account,
             ipc::LockWords& words, Chores& chores);

  /** Throws Violation. */
  void request(wire::LockRequest::Reader wanted, const std::string& name);
  /** Does nothing for a ticket that is void. */
  void release(uint64_t ticket);
  /** For a context that is gone: lets go of everything, as a chore. */
  void leave();

  /** Called when there is an event to take. */
  std::function<void()> onEvent;
  bool hasEvents() const { return !events_.empty(); }
  /** The oldest, and no more than fit one answer. */
  std::vector<Event> takeEvents();

  uint64_t context() const { return context_; }
  const LockManager& manager() const { return *manager_; }
  bool isWaiting() const { return waiting_ > 0; }
  bool usesAnyLock() const;

  /** A ring of contexts that wait for each other, among these and those that they wait for. Empty if none is found. */
  static std::vector<Wait> findDeadlock(const std::vector<const LockClient*>& clients);

 private:
  friend class LockManager;
  class Search;

  /** Says that somebody wants the lock. True if its holder has no use for it any more. */
  bool recall(const LockManager::Request& held) const;
  void tell(uint64_t ticket, wire::LockNews kind);

  std::shared_ptr<LockManager> manager_;
  uint64_t context_;
  std::shared_ptr<Account> account_;
  /** Null once the context is gone. */
  ipc::LockWords* words_;
  Chores& chores_;
  std::map<uint64_t, LockManager::Request> requests_;
  size_t waiting_ = 0;
  std::list<Event> events_;
  Charge eventsCharge_;
};

}  // namespace bulkhead
