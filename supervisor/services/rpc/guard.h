#pragma once

#include <capnp/message.h>

#include <optional>
#include <string>

namespace bulkhead {

/**
 * Lets through only the part of Cap'n Proto RPC that a context needs: one bootstrap, and plain calls
 * on it. Capabilities, pipelining, cancellation and embargoes would each let a peer make the RPC
 * system hold memory that we cannot count. Throws Violation, or kj::Exception for a broken message.
 */
class Guard {
 public:
  void admit(capnp::MessageReader& incoming);

  /** Returns what the RPC system has found wrong with a call, if this message says so. */
  std::optional<std::string> observe(capnp::MessageReader& outgoing);

  size_t unansweredCalls() const { return unanswered_; }

 private:
  enum class Bootstrap : uint8_t { kNotAsked, kAsked, kFinished };

  Bootstrap bootstrap_ = Bootstrap::kNotAsked;
  uint32_t bootstrapQuestion_ = 0;
  size_t unanswered_ = 0;
};

}  // namespace bulkhead
