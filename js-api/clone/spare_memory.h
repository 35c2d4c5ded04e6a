#pragma once

#include <cstdlib>
#include <memory>

namespace bulkhead::js::clone {

/** Memory that the last large clone was written in. `malloc` would give the next one new pages, at a fault for each. */
struct SpareMemory {
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  struct Block {
    std::unique_ptr<void, Free> memory;
    size_t bytes = 0;
  };

  bool hasAny() const { return output.memory || addresses.memory || slots.memory; }

  Block output;
  Block addresses;
  Block slots;
};

}  // namespace bulkhead::js::clone
