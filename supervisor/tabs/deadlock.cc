#include "supervisor/tabs/deadlock.h"

#include <fmt/format.h>

#include <ranges>

#include "supervisor/services/sharing/locks.h"
#include "supervisor/tabs/codec.h"
#include "supervisor/tabs/supervisor.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

constexpr size_t kMostLinksNamed = 8;

/** `ring[i]` waits for `waits[i].lock`, and holds the one before it. */
std::string describe(const std::vector<Context*>& ring, const std::vector<LockClient::Wait>& waits) {
  std::string text = "a deadlock in navigator.locks:";
  for (size_t i = 0; i < std::min(ring.size(), kMostLinksNamed); i++) {
    text += fmt::format("{} {} holds {} and waits for {}", i == 0 ? "" : ";", ring[i]->script().label,
                        toLabel(std::string(waits[(i + ring.size() - 1) % ring.size()].lock)),
                        toLabel(std::string(waits[i].lock)));
  }
  return ring.size() > kMostLinksNamed ? fmt::format("{}; and {} more", text, ring.size() - kMostLinksNamed) : text;
}

}  // namespace

bool endDeadlock(const std::vector<Context*>& idle) {
  std::vector<const LockClient*> clients;
  for (const Context* context : idle) {
    if (context->waitsForLock()) clients.push_back(context->locks());
  }
  const auto waits = LockClient::findDeadlock(clients);
  if (waits.empty()) return false;

  const Supervisor& supervisor = idle.front()->tab().supervisor();
  std::vector<Context*> ring;
  ring.reserve(waits.size());
  for (const auto& wait : waits) ring.push_back(supervisor.find(wait.waiter->context()));
  const std::string error = describe(ring, waits);
  for (const Context* member : ring) member->tab().root().stopForMistake(error);
  return true;
}

}  // namespace bulkhead
