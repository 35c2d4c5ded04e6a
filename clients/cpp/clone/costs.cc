#include "clients/cpp/clone/costs.h"

#include <bit>
#include <random>

#include "ipc/clone/scanner.h"

namespace bulkhead::clone {
namespace {

/** Three words, in a hash table that may be a third full. */
constexpr size_t kTableEntry = 72;
constexpr size_t kFirstIndex = 384;
/** With more keys an object gets a hash table. */
constexpr uint32_t kMostInShape = 16;
constexpr size_t kNewShape = 160;
constexpr size_t kDescriptor = 24;

/** With a secret, so that a script cannot pass new keys off as known ones. */
uint64_t extendHash(uint64_t hash, Text key) {
  static const uint64_t kSecret = std::mt19937_64(std::random_device()())();
  hash += kSecret;
  for (const uint8_t byte : key.bytes) hash = std::rotl(hash ^ byte, 23) * 0x9e3779b97f4a7c15;
  return hash;
}

}  // namespace

size_t V8Costs::ofIndex(Shape& shape) { return std::exchange(shape.hasIndices, true) ? kTableEntry : kFirstIndex; }

size_t V8Costs::ofProperty(Shape& shape, Text key) {
  if (isIndex(key)) return ofIndex(shape);
  if (++shape.names > kMostInShape) return shape.names == kMostInShape + 1 ? shape.names * kTableEntry : kTableEntry;
  shape.hash = extendHash(shape.hash, key);
  auto& known = known_ ? *known_ : known_.emplace();
  const bool isKnown = std::exchange(known.at(shape.hash >> 56), shape.hash) == shape.hash;
  return isKnown ? 0 : kNewShape + (shape.names * kDescriptor);
}

}  // namespace bulkhead::clone
