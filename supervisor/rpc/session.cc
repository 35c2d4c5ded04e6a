#include "supervisor/rpc/session.h"

#include <sys/random.h>

#include "supervisor/context.h"
#include "supervisor/violation.h"

namespace bulkhead {
namespace {

/** Room for a context's own descriptors, and for those of a reply. */
constexpr size_t kSpareDescriptors = 32;

}  // namespace

kj::Promise<void> Session::exclusively(bool& busy, const std::function<kj::Promise<void>()>& work) {
  require(!std::exchange(busy, true), "it repeated a call without waiting for the answer");
  return work().then([&busy] { busy = false; });
}

uint64_t Session::renewReceipt(uint64_t quoted) {
  // Descriptors in flight count against the user's every process, so a context gets one reply's worth.
  require(quoted == receipt_, "it asked for descriptors without taking the last ones");
  std::ignore = getrandom(&receipt_, sizeof receipt_, 0);
  return receipt_;
}

void Session::hand(std::vector<int> descriptors, std::shared_ptr<const void> owner) {
  allowDescriptors();
  stream_.attach(std::move(descriptors), std::move(owner));
}

void Session::allowDescriptors() {
  context.process()->allowDescriptors(kSpareDescriptors + context.party().regionCount() + socketPlaces + openFiles);
}

}  // namespace bulkhead
