#pragma once

#include <cstdint>

#include "js-api/clone/scratch.h"

namespace bulkhead::js::clone {

/** Numbers the addresses of objects, in the order in which they first come. */
class AddressNumbers {
 public:
  /** In place of a number. GCC passes an std::optional through memory, which took a tenth of a clone's time. */
  static constexpr uint32_t kNew = UINT32_MAX;

  AddressNumbers() = default;
  explicit AddressNumbers(SpareMemory& spare) : addresses_(&spare.addresses), slots_(&spare.slots) {}

  uint32_t size() const { return addresses_.size(); }

  uint32_t find(uintptr_t address) const { return slots_.empty() ? findAmongFew(address) : slotFor(address); }

  /** One that is `kNew` gets the next number. */
  [[gnu::always_inline]] uint32_t findOrAdd(uintptr_t address) {
    if (size() >= mostBeforeGrowth_) [[unlikely]]
      grow();
    if (slots_.empty()) {
      if (const uint32_t number = findAmongFew(address); number != kNew) return number;
    } else {
      uint32_t& slot = slotFor(address);
      if (slot != kNew) return slot;
      slot = size();
    }
    addresses_.push(address);
    return kNew;
  }

 private:
  /** So few are searched one by one, which spares a small message the clearing of a table. */
  static constexpr size_t kFew = 8;

  uint32_t findAmongFew(uintptr_t address) const {
    for (const uintptr_t& known : addresses_) {
      if (known == address) return &known - addresses_.begin();
    }
    return kNew;
  }

  /** Objects that were made together lie together. They get slots that do too, which is what makes this fast. */
  uint32_t& slotFor(uintptr_t address) const {
    const size_t mask = slots_.size() - 1;
    size_t index = (address >> 4) & mask;
    while (slots_[index] != kNew && addresses_[slots_[index]] != address) {
      index = (index + (((address * 0x9e37'79b9'7f4a'7c15) >> 40) | 1)) & mask;
    }
    return slots_[index];
  }

  [[gnu::noinline]] void grow() {
    // Long steps save putting the numbers back, for as long as the waste is small.
    const size_t count = std::max<size_t>((slots_.size() < kMiB ? 8 : 2) * slots_.size(), 256);
    slots_.truncate(0);
    std::fill_n(slots_.extend(count), count, kNew);
    mostBeforeGrowth_ = count / 2;
    for (uint32_t number = 0; number < size(); number++) slotFor(addresses_[number]) = number;
  }

  Scratch<uintptr_t, kFew> addresses_;
  Scratch<uint32_t, 1> slots_;
  size_t mostBeforeGrowth_ = kFew;
};

}  // namespace bulkhead::js::clone
