// The ports and memory of three contexts that call in any order, and end at any point.
#include "supervisor/services/ports/port_table.h"

#include <array>

#include "ipc/base/architecture.h"
#include "supervisor/base/violation.h"
#include "tests/fuzz/fuzz.h"

namespace bulkhead::testing {
namespace {

constexpr size_t kDescriptors = 16;

class Family {
 public:
  Family(Input& input, const std::shared_ptr<Account>& all, const std::shared_ptr<size_t>& descriptorsLeft)
      : input_(input), quota_(std::make_shared<DescriptorQuota>(descriptorsLeft)) {
    for (Member& member : members_) {
      member.account = std::make_shared<Account>(all);
      member.portTable.emplace(switchboard_, member.account);
    }
    // Each is the owner of the next.
    for (size_t i = 1; i < members_.size(); i++) {
      members_[i].ownerEnd = &members_[i - 1].portTable->openWorkerChannel(1);
      members_[i].portTable->borrow(0, *members_[i].ownerEnd);
    }
  }

  void step() {
    Member& member = members_[input_.ConsumeIntegralInRange<size_t>(0, members_.size() - 1)];
    if (!member.portTable) return;
    try {
      call(*member.portTable, member.account);
    } catch (const Violation&) {
      for (int steps = input_.ConsumeIntegralInRange(0, 30); steps > 0; steps--) member.portTable->releaseOne();
      member.portTable.reset();
      if (member.ownerEnd != nullptr) switchboard_.close(*member.ownerEnd);
    }
  }

 private:
  struct Member {
    std::shared_ptr<Account> account;
    std::optional<PortTable> portTable;
    End* ownerEnd = nullptr;
  };

  /** Ports, memory, tickets and offsets are all few, so that they meet. */
  uint64_t id() { return input_.ConsumeIntegralInRange(0, 9); }

  std::vector<uint64_t> ids() {
    std::vector<uint64_t> some(input_.ConsumeIntegralInRange(0, 2));
    for (uint64_t& one : some) one = id();
    return some;
  }

  Parcel parcel() {
    return {.clone = asBytes("clone"),
            .spilled = input_.ConsumeBool() ? std::optional(id()) : std::nullopt,
            .ports = ids(),
            .memory = ids()};
  }

  void allocate(PortTable& portTable, const std::shared_ptr<Account>& payer, Region::Use use) {
    std::shared_ptr<Region> region;
    try {
      region = std::make_shared<Region>(++lastMemory_, kPageBytes, use, payer, quota_, chores_);
    } catch (const std::runtime_error&) {
      return;
    }
    if (!region->isLane()) return portTable.hold(region);
    if (const uint64_t port = id(); portTable.hasRoomForLane(port)) portTable.openLane(port, region);
    const auto mapping = ipc::Mapping::shared(region->descriptors().front(), kPageBytes);
    input_.ConsumeData(mapping.bytes().data(), input_.ConsumeIntegralInRange<size_t>(0, 2 * sizeof(ipc::RingHeader)));
  }

  void call(PortTable& portTable, const std::shared_ptr<Account>& account) {
    const std::array<std::function<void()>, 18> calls{
        [&] { portTable.openChannel(id(), id()); },
        [&] { portTable.openBroadcast(id(), input_.ConsumeBool() ? "a" : "b"); },
        [&] { portTable.post(id(), parcel()); },
        [&] { portTable.read(id(), [](const std::vector<Taken>&) {}); },
        [&] { portTable.pause(id()); },
        [&] { portTable.unread(id(), parcel()); },
        [&] { portTable.unreadLane(id(), id()); },
        [&] { portTable.unreadLaneEnd(id()); },
        [&] { portTable.close(id()); },
        [&] { allocate(portTable, account, Region::Use::kLane); },
        [&] { portTable.flushLane(id()); },
        [&] { portTable.endLane(id()); },
        [&] { allocate(portTable, account, Region::Use::kData); },
        [&] { portTable.release(id()); },
        [&] { portTable.park(id(), id(), id(), [](bool) {}); },
        [&] { portTable.unpark(id()); },
        [&] { portTable.notify(id(), id(), id(), [](uint32_t) {}); },
        [&] { portTable.hasUnreadFrames(); },
    };
    calls[input_.ConsumeIntegralInRange<size_t>(0, calls.size() - 1)]();
  }

  Input& input_;
  std::shared_ptr<DescriptorQuota> quota_;
  Chores chores_;
  Switchboard switchboard_{std::make_shared<Topics>(), chores_};
  std::array<Member, 3> members_;
  ipc::MemoryId lastMemory_ = 0;
};

}  // namespace

void fuzz(Input& input) {
  const auto all = std::make_shared<Account>();
  const auto descriptorsLeft = std::make_shared<size_t>(kDescriptors);
  for (Family family(input, all, descriptorsLeft); input.remaining_bytes() > 0;) family.step();
  expect(all->used() == 0, "a charge outlived its tab");
  expect(*descriptorsLeft == kDescriptors, "a descriptor outlived its tab");
}

}  // namespace bulkhead::testing
