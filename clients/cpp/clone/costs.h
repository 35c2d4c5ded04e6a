#pragma once

#include <algorithm>

#include "clients/cpp/clone/parts.h"

// The estimate of what a value takes in a host's memory, once it is built.
namespace bulkhead::clone {

/**
 * The bytes that each part of a value takes in one language, at most, with what its allocator adds. Text and the
 * contents of buffers come on top. The tests of each client measure its table.
 */
struct Costs {
  /** For each value, in whatever holds it. */
  size_t slot;
  /** Unless it is from 0 to 255. */
  size_t integer;
  size_t number;
  size_t bigInt;
  size_t string;
  size_t object;
  /** For the first property of an object. */
  size_t table;
  size_t property;
  size_t array;
  size_t map;
  size_t entry;
  size_t set;
  size_t member;
  size_t date;
  size_t regExp;
  size_t boxed;
  size_t buffer;
  size_t view;
  size_t error;
  /** Whether `V8Costs` come on top. */
  bool isV8 = false;
};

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
                           .error = 512,
                           .isV8 = true};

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
    bool hasIndices = false;
  };

  static constexpr uint32_t kFewHoles = 16;

  /** A long array grows as it is filled, at first by more than its slots are charged for. */
  static size_t ofArray(uint32_t length) { return length > kFewElements ? kFewElements * sizeof(void*) : 0; }
  /** For an element in the sparse form, after so many holes. */
  static size_t ofElement(Shape& shape, uint32_t holes);
  size_t ofProperty(Shape& shape, Text key);

 private:
  static constexpr uint32_t kFewElements = 16;

  /** The hashes of recent shapes. Most values have no properties, and need not pay for clearing it. */
  std::optional<std::array<uint64_t, 256>> known_;
};

}  // namespace bulkhead::clone
