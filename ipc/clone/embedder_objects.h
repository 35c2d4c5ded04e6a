#pragma once

#include "ipc/clone/format.h"

namespace bulkhead::clone {

/** The fields that begin a `EmbedderObject`, for the `CloneWriter` and for V8's. `Scanner::embedderObjectHead` reads
 * them. */
class EmbedderObjectFields {
 public:
  static EmbedderObjectFields port(uint32_t index) { return {kPort, index}; }
  static EmbedderObjectFields described() { return {kDescribed}; }
  static EmbedderObjectFields ownBytes(const ViewType& type, size_t size) { return {kOwnBytes, type.tag, size}; }
  static EmbedderObjectFields wholeView(const ViewType& type, uint8_t flags) { return {kWholeView, type.tag, flags}; }
  static EmbedderObjectFields json() { return {kJson}; }

  Bytes bytes() const { return {bytes_.data(), size_}; }

 private:
  EmbedderObjectFields(auto... fields) {
    (encodeVarint(fields, [this](uint8_t byte) { bytes_.at(size_++) = byte; }), ...);
  }

  std::array<uint8_t, 12> bytes_{};
  size_t size_ = 0;
};

/** The `ViewFlags` of the view with which a clone in V8's own form ends. */
inline uint8_t flagsOfLastView(Bytes clone) { return clone.back(); }

}  // namespace bulkhead::clone
