#pragma once

#include <unordered_map>

#include "clients/cpp/core/options.h"
#include "ipc/embedding/frame.h"

namespace bulkhead::core {

class HostedSandbox;

/** A sandbox's new links in one value. */
struct LinkRange {
  uint32_t first;
  uint32_t count;
};

/** Nothing if its value has not the form for links. */
std::optional<LinkRange> linksOf(const ipc::Frame& frame);

/** Makes the handles of those links. Both this and letting go of them need the sandbox's lock to be free. */
Incoming receive(HostedSandbox& sandbox, Bytes clone, std::optional<LinkRange> links, const Bounds& bounds);

/** Keeps count of the functions and streams that a sandbox and its host have of each other, under the sandbox's lock.
 */
class Links {
 public:
  /** About what they take of the host's memory. */
  size_t weight() const;

  // The sandbox's.

  /** False if it may not give that many. */
  bool borrow(const ipc::Frame& frame);
  /** The host has no more use for them. */
  void drop(std::optional<LinkRange> links);
  bool hasEverBorrowed() const { return hasEverBorrowed_; }
  size_t droppedCount() const { return dropped_.size(); }
  /** For a `kRelease` frame. */
  std::vector<uint32_t> takeDropped() { return std::exchange(dropped_, {}); }

  // The host's.

  struct Lent {
    bool isStream;
    /** Of the latest host call that has read it. */
    uint64_t pullTicket = 0;
  };

  /** If there is no room for them, gives the reason. They must then be taken back. */
  std::optional<std::string> lend(const std::optional<std::vector<Loan>>& loans);
  size_t lentCount() const { return lentCount_; }
  /** Null if the sandbox does not have it. */
  Lent* find(uint32_t link);
  void takeBack(uint32_t link);
  void takeBack(const std::optional<std::vector<Loan>>& loans);
  bool hasReturned() const { return !returnedStreams_.empty() || !returnedFunctions_.empty(); }
  /** The next one to tell the host of. Until then it takes its room. */
  std::optional<uint32_t> takeReturned(bool functionsToo);

 private:
  size_t borrowed_ = 0;
  bool hasEverBorrowed_ = false;
  std::vector<uint32_t> dropped_;

  std::unordered_map<uint32_t, Lent> lent_;
  /** As `kMostHostLinks` counts. */
  size_t lentCount_ = 0;
  std::vector<uint32_t> returnedStreams_;
  std::vector<uint32_t> returnedFunctions_;
};

}  // namespace bulkhead::core
