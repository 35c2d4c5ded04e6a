#include "worker/spinner.h"

#include "ipc/base/architecture.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** Long enough for a sleeping peer to wake and answer, or two contexts would never both start spinning. */
constexpr auto kWindow = 100us;
/** After this the loop looks at its descriptors and timers again. */
constexpr auto kStep = 10us;

}  // namespace

bool Spinner::spin() {
  if (const bool posted = ports_.takeHasPosted(); !giveUpAt_ && (posted || delivered_)) {
    policy_ = std::exchange(delivered_, false) ? &afterDelivery_ : &afterPost_;
    // Without a lane, the next message comes through the supervisor, which may need this core.
    if (ports_.readyCount() > 0 && policy_->isWorthSpinning()) giveUpAt_ = Clock::now() + kWindow;
  }
  if (!giveUpAt_) return false;

  auto now = Clock::now();
  for (const auto stepEnd = std::min(now + kStep, *giveUpAt_); now < stepEnd; now = Clock::now()) {
    if (ports_.hasDeliverable()) return true;
    relaxProcessor();
  }
  if (now < *giveUpAt_) return true;
  giveUpAt_.reset();
  policy_->onMissed();
  return false;
}

void Spinner::onDelivered() {
  delivered_ = true;
  if (giveUpAt_) policy_->onFound();
  giveUpAt_.reset();
}

}  // namespace bulkhead
