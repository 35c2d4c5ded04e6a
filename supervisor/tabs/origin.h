#pragma once

#include <unordered_set>

#include "supervisor/services/ports/switchboard.h"

namespace bulkhead {

class Idleness;

/** What the tabs that hear each other's broadcasts share. Without `--same-origin` each tab has its own. */
struct Origin {
  std::shared_ptr<Topics> topics = std::make_shared<Topics>();
  std::unordered_set<Idleness*> tabs;
};

}  // namespace bulkhead
