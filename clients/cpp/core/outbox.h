#pragma once

#include <list>

#include "ipc/embedding/channel.h"

namespace bulkhead::core {

/** A frame that can be made to hold its own bytes. */
class HeldFrame {
 public:
  explicit HeldFrame(const ipc::Frame& frame) : frame_(frame) {}

  const ipc::Frame& get() const { return frame_; }
  void setCall(uint32_t call) { frame_.call = call; }
  void setId(uint32_t id) { frame_.id = id; }
  size_t bytes() const { return frame_.name.size() + frame_.text.size() + frame_.value.size(); }

  /** Copies what it views, unless it has already. */
  void own();

 private:
  ipc::Frame frame_;
  std::unique_ptr<char[]> storage_;
};

/** The frames that a channel has had no room for yet. */
class Outbox {
 public:
  /** If it does not go at once, what the frame views must last until `own`. */
  void send(ipc::Channel& channel, HeldFrame frame);
  void own();
  void flush(ipc::Channel& channel);
  void clear() { *this = {}; }

  size_t size() const { return frames_.size(); }
  size_t bytes() const { return bytes_; }

 private:
  std::list<HeldFrame> frames_;
  size_t bytes_ = 0;
  /** Of the first. */
  size_t sent_ = 0;
};

}  // namespace bulkhead::core
