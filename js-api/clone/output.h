#pragma once

#include <vector>

#include "js-api/binding.h"
#include "js-api/clone/scratch.h"

namespace bulkhead::js::clone {

/** The contents of a large string or buffer, which stay where they are until the clone is sent or read. */
struct Loan {
  /** Where in the other bytes they belong. */
  size_t position;
  Bytes bytes;
  /** Keeps a buffer's contents, even if it is detached. A string lasts as long as the value that has it. */
  std::shared_ptr<v8::BackingStore> keeper;
};

/** A clone that is being written. Throws std::bad_alloc. */
class Output {
 public:
  /** Below this, copying a buffer once more is cheaper than keeping track of it. */
  static constexpr size_t kSmallestLoan = 16 * kKiB;

  explicit Output(SpareMemory::Block* spare = nullptr) : bytes(spare) {}

  void append(Bytes more) { std::ranges::copy(more, bytes.extend(more.size())); }

  void appendContents(v8::Local<v8::ArrayBuffer> buffer) {
    const Bytes contents(static_cast<const uint8_t*>(buffer->Data()), buffer->ByteLength());
    if (contents.size() < kSmallestLoan) return append(contents);
    loans.push_back({bytes.size(), contents, buffer->GetBackingStore()});
  }

  size_t size() const {
    size_t total = bytes.size();
    for (const Loan& loan : loans) total += loan.bytes.size();
    return total;
  }

  /** Calls `take` with each part of the clone, in order. */
  void forEachPart(auto take) const {
    size_t done = 0;
    for (const Loan& loan : loans) {
      take(Bytes(bytes.begin() + done, loan.position - done));
      take(loan.bytes);
      done = loan.position;
    }
    take(Bytes(bytes.from(done)));
  }

  void copyTo(uint8_t* out) const {
    forEachPart([&](Bytes part) { out = std::ranges::copy(part, out).out; });
  }

  void clear() {
    bytes.truncate(0);
    loans.clear();
  }

  Scratch<uint8_t, 512> bytes;
  std::vector<Loan> loans;
};

}  // namespace bulkhead::js::clone
