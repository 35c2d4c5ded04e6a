#pragma once

#include <deque>

#include "ipc/base/spin_policy.h"
#include "ipc/embedding/channel.h"
#include "js-api/io/uv_handle.h"
#include "js-api/realm.h"

namespace bulkhead::js {

/** A sandbox's end of the channel to its host. It moves frames, and waits for them. The process exits if the host hangs
 * up. */
class HostLine {
 public:
  /** A frame that came while the script was waiting for something else. */
  class Deferred {
   public:
    explicit Deferred(const ipc::Frame& frame);
    ipc::Frame frame() const;

   private:
    ipc::Frame head_;
    std::string name_;
    std::string text_;
    std::vector<uint8_t> value_;
  };

  /** `onRead` sees each frame once, as it leaves the channel. */
  HostLine(Realm& realm, std::function<void(const ipc::Frame&)> onRead) : realm_(realm), onRead_(std::move(onRead)) {}

  void connect(ipc::Channel channel) { channel_.emplace(std::move(channel)); }
  void hangUp();
  bool isConnected() const { return channel_.has_value(); }
  ipc::Channel& channel() { return *channel_; }
  ipc::SpinPolicy& spinPolicy() { return spinPolicy_; }

  /** Blocks while the channel is full. */
  void send(ipc::Frame frame);
  /** Whether a frame is half written, so that no other can be. */
  bool isSending() const { return isSending_; }

  /** It lasts until the next. */
  std::optional<ipc::Frame> read();
  ipc::Frame awaitFrame();
  /** Blocks until there may be a frame, or the supervisor has asked for something. */
  void awaitWork();
  /** For the event loop. False if a frame has come. If it `listens`, the next one will wake the loop. */
  bool trySleep(bool listens, bool spins);

  void defer(const ipc::Frame& frame) { deferred_.emplace_back(frame); }
  const std::deque<Deferred>& deferred() const { return deferred_; }
  Deferred takeDeferred();
  /** The first that `matches`. */
  std::optional<Deferred> takeDeferred(const std::function<bool(const ipc::Frame&)>& matches);

 private:
  bool spin();
  void watchDoorbell();
  void answerDoorbell();

  Realm& realm_;
  std::function<void(const ipc::Frame&)> onRead_;
  std::optional<ipc::Channel> channel_;
  /** Made when the event loop first sleeps. */
  UvHandle<uv_poll_t> doorbell_;
  ipc::SpinPolicy spinPolicy_;
  std::deque<Deferred> deferred_;
  uint64_t turnOfLastFrame_ = 0;
  bool isSending_ = false;
};

}  // namespace bulkhead::js
