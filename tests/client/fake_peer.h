#pragma once

#include <functional>
#include <optional>

#include "ipc/embedding/call_board.h"
#include "ipc/embedding/channel.h"

namespace bulkhead::tests {

/**
 * Plays a supervisor and its sandbox for one client, step by step on the test's own thread. It listens at `kPath`.
 * Each `await` blocks until the client has done that.
 */
class FakePeer {
 public:
  static constexpr const char* kPath = "fake.sock";

  FakePeer();

  void greet(uint32_t version = ipc::kHostProtocolVersion);

  /** Skips other requests. It is about that one's id from then on. */
  void awaitMaking();
  /** Returns its reason. */
  std::string awaitStop();
  void awaitUsageRequest();
  /** Skips other frames. */
  ipc::Frame await(ipc::Frame::Kind kind);

  void sendOpened();
  void sendFrozen();
  void sendUsage();
  void sendEnded(const std::string& reason);
  void sendGarbage();
  /** As part of the last call that was awaited. Waits for room. False if the client has asked for a stop instead. */
  bool send(ipc::Frame frame);
  /** The first pieces of a large one, as the first frame of this sandbox. It can send nothing more. */
  void sendStartOfResult();

  /** As a process that is killed does. */
  void vanish();

  ipc::Channel& channel() { return *channel_; }
  /** Of the ring that the sandbox writes. */
  ipc::RingHeader& ringHeader();
  const ipc::CallSlot& slot() const;

 private:
  kj::AutoCloseFd listener_;
  kj::AutoCloseFd socket_;
  ipc::Mapping board_;
  ipc::Mapping channelMemory_;
  std::optional<ipc::Channel> channel_;
  uint32_t id_ = 0;
  uint32_t call_ = 0;
};

}  // namespace bulkhead::tests
