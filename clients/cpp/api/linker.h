#pragma once

#include <mutex>
#include <unordered_map>

#include "bulkhead/value.h"
#include "clients/cpp/core/core.h"
#include "ipc/clone/writer.h"

namespace bulkhead::inline client {

/** What a script sees, or the host is told, of a value that cannot cross. */
std::string errorNameOf(const clone::CloneFault& error);

/**
 * Turns the values of one sandbox into clones and back, with their functions and streams: `LinkKind` in
 * ipc/embedding/frame.capnp. It keeps those of the host's. Any thread may use it.
 */
class Linker : public std::enable_shared_from_this<Linker> {
 public:
  /** The host call whose function this thread is in, or null. */
  static inline thread_local const core::Reply* origin = nullptr;

  // These two throw a CloneFault.
  core::Outgoing write(clone::CloneWriter& writer, const Value& value, size_t maxBytes);
  Value read(core::Incoming& incoming, size_t maxBytes);

  /** A `begin` for the dispatcher, which is to be used while its arguments last. An undefined value is none. */
  auto calling(core::Callable& target, core::Call call, Value value) {
    return [this, &target, call = std::move(call), value = std::move(value)](core::Done<core::Incoming> done,
                                                                             const core::Blocking* blocking) mutable {
      begin(target, call, value, std::move(done), blocking);
    };
  }

  /** Its `convert`. A result's bytes are the target's, so that is there while they are read. */
  auto reading(core::Callable& target, const Limits& limits) {
    return [self = shared_from_this(), &target, maxBytes = target.maxValueBytes(limits)](core::Incoming result) {
      return self->readResult(target, result, maxBytes);
    };
  }

  /** Undefined if it has been released. */
  Value find(uint32_t link);
  /** It has been read to its end, and needs no cancelling. */
  void forget(uint32_t link);
  void release(uint32_t link);
  void end();

 private:
  class Parts;

  void begin(core::Callable& target, core::Call& call, const Value& value, core::Done<core::Incoming> done,
             const core::Blocking* blocking);
  Value readResult(core::Callable& target, core::Incoming& result, size_t maxBytes);
  Value partOf(const Value& link, std::vector<core::Loan>& loans);
  Value lend(const Value& link, std::vector<core::Loan>& loans);

  std::mutex mutex_;
  std::unordered_map<uint32_t, Value> lent_;
  uint32_t lastLink_ = 0;
  bool isOver_ = false;
};

}  // namespace bulkhead::inline client
