#pragma once

#include "ipc/clone/text.h"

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
};

/**
 * The memory that one value may take in the host, by estimate. Its size as a clone does not bound that: two bytes
 * make an ArrayBuffer, and a few more make four billion holes.
 */
class ValueBudget {
 public:
  /** For a value of at most `maxBytes` as a clone. */
  explicit ValueBudget(size_t maxBytes);

  /** About what one element of an array takes. */
  static constexpr size_t kSlot = 16;

  size_t maxBytes() const { return maxBytes_; }
  size_t spent() const { return spent_; }

  void charge(size_t bytes) {
    spent_ += bytes;
    if (spent_ > total_) throwSpent();
  }

 private:
  [[noreturn]] void throwSpent() const;

  size_t maxBytes_;
  size_t total_;
  size_t spent_ = 0;
};

/** What a regular expression is charged, which a JavaScript host parses as soon as it makes it. */
size_t costOfParsing(Text source, std::string_view flags);

}  // namespace bulkhead::clone
