#pragma once

#include <map>
#include <unordered_set>

#include "supervisor/services/ports/switchboard.h"

namespace bulkhead {

class Idleness;
class LockManager;
class SharedWorker;

struct SharedWorkerKey {
  auto operator<=>(const SharedWorkerKey&) const = default;

  std::string url;
  std::string name;
};

/** What the tabs that hear each other's broadcasts share. Without `--same-origin` each tab has its own. */
struct Origin {
  /** By `--same-origin`. */
  bool isShared = false;
  std::shared_ptr<Topics> topics = std::make_shared<Topics>();
  std::unordered_set<Idleness*> tabs;
  /** Made on first use. */
  std::shared_ptr<LockManager> locks;
  std::map<SharedWorkerKey, SharedWorker*> sharedWorkers;
  /** The ends of the tabs that can send each other ports: shared workers, and those that have connected to one. */
  Switchboard::Pool linkedEnds;
  /** For what those have left unread when they ended. Made on first use. */
  std::shared_ptr<Account> leftovers;
};

}  // namespace bulkhead
