// Who pays for what a port holds, and the order in which waiters wake. ports_test.cc checks delivery.
#include "supervisor/services/ports/port_table.h"

#include <gmock/gmock.h>

#include "ipc/base/architecture.h"
#include "supervisor/base/violation.h"

namespace bulkhead {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

/** An owner and its worker, joined by port 1 of each. */
struct PortTables : ::testing::Test {
  PortTables() { worker->borrow(1, owner->openWorkerChannel(1)); }

  /** Memory that the owner holds, under the id 7. */
  void allocate(size_t bytes) {
    auto quota = std::make_shared<DescriptorQuota>(std::make_shared<size_t>(100));
    owner->hold(std::make_shared<Region>(7, bytes, Region::Use::kData, ownerAccount, quota, chores));
  }

  uint32_t notify(uint64_t offset, uint32_t count) const {
    uint32_t woken = UINT32_MAX;
    owner->notify(7, offset, count, [&](uint32_t answer) { woken = answer; });
    return woken;
  }

  size_t readAsWorker() const {
    size_t entries = 0;
    worker->read(1, [&](const std::vector<Taken>& batch) { entries = batch.size(); });
    worker->pause(1);
    return entries;
  }

  Chores chores;
  Switchboard switchboard{std::make_shared<Topics>(), chores};
  std::shared_ptr<Account> ownerAccount = std::make_shared<Account>();
  std::shared_ptr<Account> workerAccount = std::make_shared<Account>();
  std::unique_ptr<PortTable> owner = std::make_unique<PortTable>(switchboard, ownerAccount);
  std::unique_ptr<PortTable> worker = std::make_unique<PortTable>(switchboard, workerAccount);
};

TEST_F(PortTables, TheSenderPaysForABacklogWhichLeavesInBatches) {
  const int64_t before = ownerAccount->used();
  const std::string clone(10'000, 'x');
  for (int i = 0; i < 100; i++) owner->post(1, {.clone = asBytes(clone)});
  EXPECT_GT(ownerAccount->used() - before, 1'000'000);
  EXPECT_EQ(workerAccount->used(), 0);

  size_t read = readAsWorker();
  EXPECT_LT(read, 10);
  while (const size_t more = readAsWorker()) read += more;
  EXPECT_EQ(read, 100);
  EXPECT_EQ(ownerAccount->used(), before);
}

TEST_F(PortTables, MemoryIsPaidForByItsReceiverAndThenByWhoeverStillHoldsIt) {
  allocate(kMiB);
  owner->post(1, {.memory = {7}});
  EXPECT_GT(ownerAccount->used(), kMiB);
  readAsWorker();
  EXPECT_LT(ownerAccount->used(), kMiB);
  EXPECT_GT(workerAccount->used(), kMiB);
  worker.reset();
  EXPECT_GT(ownerAccount->used(), kMiB);
  EXPECT_EQ(workerAccount->used(), 0);
}

TEST_F(PortTables, ARefusedPostMovesNoPort) {
  owner->openChannel(3, 5);
  EXPECT_THROW(owner->post(1, {.ports = {3, 3}}), Violation);
  EXPECT_THROW(owner->post(1, {.ports = {3, 99}}), Violation);
  EXPECT_THROW(owner->post(5, {.ports = {3, 1}}), Violation);
  EXPECT_THROW(owner->post(3, {.ports = {5, 3}}), Violation);
  owner->post(1, {.ports = {3, 5}});
  EXPECT_EQ(readAsWorker(), 1);
}

TEST_F(PortTables, AChainOfPortsInTransitClosesWithoutRecursion) {
  owner->openChannel(3, 5);
  ipc::PortId outermost = 5;
  for (; outermost < 200'000; outermost += 4) {
    owner->openChannel(outermost + 2, outermost + 4);
    owner->post(outermost + 2, {.ports = {outermost}});
    owner->close(outermost + 2);
  }
  owner->close(outermost);
  EXPECT_EQ(switchboard.size(), 3);
}

TEST_F(PortTables, WaitersWakeInOrderAndOnlyAtTheirOffset) {
  allocate(kPageBytes);
  std::vector<std::pair<uint64_t, bool>> answers;
  for (uint64_t ticket = 1; ticket <= 5; ticket++) {
    owner->park(7, ticket == 2 ? 8 : 0, ticket, [&, ticket](bool notified) { answers.emplace_back(ticket, notified); });
  }
  owner->unpark(3);
  EXPECT_EQ(notify(0, 2), 2);
  EXPECT_EQ(notify(4, 9), 0);
  owner->unpark(1);
  EXPECT_THAT(answers, ElementsAre(Pair(3, false), Pair(1, true), Pair(4, true)));
  EXPECT_EQ(notify(0, 9), 1);
}

}  // namespace
}  // namespace bulkhead
