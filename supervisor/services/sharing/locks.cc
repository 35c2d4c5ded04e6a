#include "supervisor/services/sharing/locks.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "ipc/base/bytes.h"
#include "supervisor/base/violation.h"

namespace bulkhead {
namespace {

/** A request with its lock, but without the name. */
constexpr size_t kRequestBytes = 384;
constexpr size_t kEventBytes = 48;
constexpr size_t kMostEventsInAnswer = 1024;
/** A query and a search for a deadlock each need the locks to stand still, and so cannot be chores. */
constexpr size_t kMostLookedAt = 10'000;
constexpr size_t kMostNameBytesInQuery = 1 * kMiB;

bool isInUse(const LockManager::Request& request) { return request.word == nullptr || request.word->isInUse(); }

}  // namespace

// The manager

void LockManager::add(Request& request, const std::string& name, Chores& chores) {
  request.lock = locks_.try_emplace(name).first;
  auto& queue = request.lock->second.queue;
  const bool isFirst = queue.empty();
  request.place = queue.insert(request.ifBusy == wire::IfBusy::STEAL ? queue.begin() : queue.end(), &request);
  request.client->waiting_++;
  if (request.ifBusy != wire::IfBusy::GIVE_UP || isFirst) return advance(name, chores);
  request.client->tell(request.ticket, wire::LockNews::UNAVAILABLE);
  remove(request);
}

void LockManager::remove(Request& request) {
  Lock& lock = request.lock->second;
  (request.isHeld ? lock.holders : lock.queue).erase(request.place);
  if (!request.isHeld) request.client->waiting_--;
  auto& requests = request.client->requests_;
  requests.erase(requests.find(request.ticket));
}

void LockManager::addChore(Chores& chores, Chores::Step step) {
  chores_++;
  chores.add([self = shared_from_this(), step = std::move(step)]() mutable {
    const bool hasMore = step();
    if (!hasMore) self->chores_--;
    return hasMore;
  });
}

void LockManager::advance(const std::string& name, Chores& chores) {
  addChore(chores, [this, name] {
    const auto found = locks_.find(name);
    if (found == locks_.end()) return false;
    if (step(found->second)) return true;
    if (found->second.holders.empty()) locks_.erase(found);
    return false;
  });
}

bool LockManager::step(Lock& lock) {
  if (lock.queue.empty()) return false;
  Request& next = *lock.queue.front();
  if (lock.holders.empty() || (next.isShared && lock.holders.front()->isShared)) {
    lock.holders.splice(lock.holders.end(), lock.queue, next.place);
    next.isHeld = true;
    next.client->waiting_--;
    // Before the holder hears of it, or it could keep a lock that others wait for.
    if (!lock.queue.empty()) next.client->recall(next);
    next.client->tell(next.ticket, wire::LockNews::GRANTED);
    return true;
  }
  Request& holder = *lock.holders.front();
  if (holder.client->recall(holder)) {
    remove(holder);
  } else if (next.ifBusy == wire::IfBusy::STEAL) {
    holder.client->tell(holder.ticket, wire::LockNews::STOLEN);
    remove(holder);
  } else if (next.ifBusy == wire::IfBusy::GIVE_UP) {
    next.client->tell(next.ticket, wire::LockNews::UNAVAILABLE);
    remove(next);
  } else {
    return false;
  }
  return true;
}

std::optional<std::vector<const LockManager::Request*>> LockManager::query() const {
  std::vector<const Request*> found;
  size_t count = 0;
  size_t bytes = 0;
  for (const auto& [name, lock] : locks_) {
    count += std::max<size_t>(lock.holders.size() + lock.queue.size(), 1);
    bytes += (lock.holders.size() + lock.queue.size()) * name.size();
    if (count > kMostLookedAt || bytes > kMostNameBytesInQuery) return std::nullopt;
    for (const auto* requests : {&lock.holders, &lock.queue}) {
      std::ranges::copy_if(*requests, std::back_inserter(found),
                           [](const Request* request) { return request->client->words_ && isInUse(*request); });
    }
  }
  return found;
}

// A client

LockClient::LockClient(std::shared_ptr<LockManager> manager, uint64_t context, std::shared_ptr<Account> account,
                       ipc::LockWords& words, Chores& chores)
    : manager_(std::move(manager)),
      context_(context),
      account_(std::move(account)),
      words_(&words),
      chores_(chores),
      eventsCharge_(account_, 0) {}

void LockClient::request(wire::LockRequest::Reader wanted, const std::string& name) {
  const uint64_t ticket = wanted.getTicket();
  require(ticket != 0 && !requests_.contains(ticket), "it asked for two locks with one ticket");
  const bool mustBeExclusive = wanted.getHasWord() || wanted.getIfBusy() == wire::IfBusy::STEAL;
  require(wanted.getIfBusy() <= wire::IfBusy::STEAL && wanted.getWord() < words_->size() &&
              (!mustBeExclusive || !wanted.getIsShared()),
          "it asked for a lock in a way that there is not");
  LockManager::Request request{.client = this,
                               .ticket = ticket,
                               .isShared = wanted.getIsShared(),
                               .ifBusy = wanted.getIfBusy(),
                               .word = wanted.getHasWord() ? &(*words_)[wanted.getWord()] : nullptr,
                               .charge = {account_, kRequestBytes + name.size()}};
  manager_->add(requests_.emplace(ticket, std::move(request)).first->second, name, chores_);
}

void LockClient::release(uint64_t ticket) {
  const auto found = requests_.find(ticket);
  if (found == requests_.end()) return;
  const std::string name = found->second.lock->first;
  LockManager::remove(found->second);
  manager_->advance(name, chores_);
}

void LockClient::leave() {
  words_ = nullptr;
  onEvent = nullptr;
  manager_->addChore(chores_, [self = shared_from_this()] {
    // The newest first, so that no lock is passed on to a request that is about to go.
    if (!self->requests_.empty()) {
      self->release(self->requests_.rbegin()->first);
    } else if (self->takeEvents().empty()) {
      return false;
    }
    return true;
  });
}

bool LockClient::recall(const LockManager::Request& held) const {
  return words_ == nullptr || (held.word != nullptr && held.word->recall());
}

void LockClient::tell(uint64_t ticket, wire::LockNews kind) {
  if (words_ == nullptr) return;
  events_.push_back({ticket, kind});
  eventsCharge_.resize(events_.size() * kEventBytes);
  if (onEvent) onEvent();
}

std::vector<LockClient::Event> LockClient::takeEvents() {
  std::vector<Event> taken;
  for (; !events_.empty() && taken.size() < kMostEventsInAnswer; events_.pop_front()) taken.push_back(events_.front());
  eventsCharge_.resize(events_.size() * kEventBytes);
  return taken;
}

bool LockClient::usesAnyLock() const {
  return requests_.size() > words_->size() || std::ranges::any_of(requests_ | std::views::values, isInUse);
}

// Deadlocks

/** Depth first. Whoever waits for a lock waits, behind any queue, for its holders. */
class LockClient::Search {
 public:
  /** True if it has found a ring, which `path` then is. */
  bool visit(const LockClient& client) {
    if (onPath_.contains(&client)) {
      path.erase(path.begin(), std::ranges::find(path, &client, &Wait::waiter));
      return true;
    }
    if (!client.isWaiting() || !visited_.insert(&client).second) return false;
    onPath_.insert(&client);
    for (const auto& request : client.requests_ | std::views::values) {
      if (++steps_ > kMostLookedAt) break;
      if (request.isHeld) continue;
      path.push_back({&client, request.lock->first});
      for (const LockManager::Request* holder : request.lock->second.holders) {
        if (++steps_ > kMostLookedAt) break;
        if (visit(*holder->client)) return true;
      }
      path.pop_back();
    }
    onPath_.erase(&client);
    return false;
  }

  std::vector<Wait> path;

 private:
  std::set<const LockClient*> visited_;
  std::set<const LockClient*> onPath_;
  size_t steps_ = 0;
};

std::vector<LockClient::Wait> LockClient::findDeadlock(const std::vector<const LockClient*>& clients) {
  Search search;
  std::ignore = std::ranges::any_of(clients, [&](const LockClient* client) { return search.visit(*client); });
  return search.path;
}

}  // namespace bulkhead
