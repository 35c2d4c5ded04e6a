#pragma once

#include "ipc/ports/port.h"

namespace bulkhead::ipc {

/**
 * Channels between a worker and its owner that are used again and again, for programs that open one for each call.
 *
 * Such a channel is an ordinary one to the supervisor, with a lane in each direction. The **lender** makes it, and
 * sends one end to the **borrower** on their **carrier**, the port of the worker. Each keeps its end here while no
 * script has it. To send a new port, the lender puts its own end in the place of the port that stays, and only names
 * the other. Closing is a last frame in the lane. Once both have closed, the lender empties the lanes for the next use.
 *
 * Whatever else happens to such a port, be it a move or a larger lane, makes it an ordinary one for good.
 */
class SpareChannels {
 public:
  /** In place of a name: the message is no more than a new spare for its receiver to keep. */
  static constexpr Note kOffer = UINT64_MAX;

  explicit SpareChannels(Ports& ports) : ports_(ports) {}
  KJ_DISALLOW_COPY_AND_MOVE(SpareChannels);

  /** Lets a spare take the place of the one port in `attachments`, and returns its name. Zero if none can. */
  Note lend(Port& carrier, Attachments& attachments);

  /** Keeps an offered end. */
  void borrow(const Port& carrier, std::unique_ptr<Port> end);

  /** The end that the lender has named. Null if there is none. */
  std::unique_ptr<Port> take(const Port& carrier, Note name);

  /** Takes the channel from a port that is being closed, if it can be used again. */
  void takeBack(Port& port);

  /** The supervisor has had entries for a port, which may be kept here. This may destroy it. */
  void review(Port& port);

  void dropAllOn(PortId carrier);

  /** Only a lender can know that a spare is not about to be used. */
  bool hasAnyToLend() const;
  void dropAllToLend();

 private:
  void offer(Port& carrier);
  bool startLease(Port& end, PortId carrier, bool isLender);
  std::unique_ptr<Port> takeFree(PortId carrier);
  void keep(std::unique_ptr<Port> spare);
  template <typename Test>
  std::unique_ptr<Port> extractLast(Test test);
  template <typename Test>
  void dropAll(Test test);

  static Port::Lease& leaseOf(Port& port);
  static bool isIntact(Port& port);

  Ports& ports_;
  /** Each lease has a copy, so this counts them. */
  std::shared_ptr<void> leases_;
  std::vector<std::unique_ptr<Port>> spares_;
};

}  // namespace bulkhead::ipc
