#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "ipc/clone/budget.h"

// What values take in the memory of each kind of host.
namespace bulkhead::clone {

constexpr Costs kNodeCosts{.slot = 16,
                           .integer = 0,
                           .number = 16,
                           .bigInt = 32,
                           .string = 24,
                           .object = 56,
                           .table = 0,
                           .property = 8,
                           .array = 48,
                           .map = 192,
                           .entry = 32,
                           .set = 160,
                           .member = 32,
                           .date = 112,
                           .regExp = 256,
                           .boxed = 32,
                           .buffer = 384,
                           .view = 128,
                           .error = 512};

constexpr Costs kPythonCosts{.slot = 16,
                             .integer = 32,
                             .number = 32,
                             .bigInt = 48,
                             .string = 72,
                             .object = 64,
                             .table = 80,
                             .property = 24,
                             .array = 80,
                             .map = 224,
                             .entry = 32,
                             .set = 224,
                             .member = 96,
                             .date = 48,
                             .regExp = 384,
                             .boxed = 0,
                             .buffer = 48,
                             .view = 96,
                             .error = 768};

constexpr Costs kTreeCosts{.slot = 24,
                           .integer = 0,
                           .number = 0,
                           .bigInt = 96,
                           .string = 88,
                           .object = 48,
                           .table = 16,
                           .property = 32,
                           .array = 64,
                           .map = 64,
                           .entry = 0,
                           .set = 64,
                           .member = 0,
                           .date = 0,
                           .regExp = 160,
                           .boxed = 0,
                           .buffer = 128,
                           .view = 128,
                           .error = 256};

/** For a builder that does not know the language. */
constexpr Costs kMostCosts = [] {
  Costs most = kNodeCosts;
  for (const auto part :
       {&Costs::slot, &Costs::integer, &Costs::number, &Costs::bigInt, &Costs::string, &Costs::object, &Costs::table,
        &Costs::property, &Costs::array, &Costs::map, &Costs::entry, &Costs::set, &Costs::member, &Costs::date,
        &Costs::regExp, &Costs::boxed, &Costs::buffer, &Costs::view, &Costs::error}) {
    most.*part = std::max({kNodeCosts.*part, kPythonCosts.*part, kTreeCosts.*part});
  }
  return most;
}();

/**
 * What V8 takes for a property depends on the keys before it. Objects with the same keys share a description of them,
 * one with many keys has a hash table, and so has an array with many holes. See clients/node/src/decode.ts.
 */
class V8Costs {
 public:
  /** Of one object or array so far. */
  struct Shape {
    uint64_t hash = 0;
    uint32_t names = 0;
    /** Since the last element. */
    uint32_t holes = 0;
    bool hasIndices = false;
  };

  static constexpr uint32_t kFewHoles = 16;

  /** A long array grows as it is filled, at first by more than its slots are charged for. */
  static size_t ofArray(uint32_t length) { return length > kFewElements ? kFewElements * sizeof(void*) : 0; }
  static size_t ofElement(Shape& shape) {
    return std::exchange(shape.holes, 0) > kFewHoles || shape.hasIndices ? ofIndex(shape) : 0;
  }
  size_t ofProperty(Shape& shape, Text key);

 private:
  static constexpr uint32_t kFewElements = 16;

  static size_t ofIndex(Shape& shape);

  /** The hashes of recent shapes. Most values have no properties, and need not pay for clearing it. */
  std::optional<std::array<uint64_t, 256>> known_;
};

}  // namespace bulkhead::clone
