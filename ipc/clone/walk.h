#pragma once

#include <string>

#include "ipc/base/bytes.h"

// What can be learned from a clone's bytes, or done to them, without building its value. The clone may be unfinished.
namespace bulkhead::clone {

/**
 * Adds to a message the path to the value that would have come next, as in "... (at event.listeners[0])". So a writer
 * keeps no record of where it is, and runs no getter twice to find out.
 */
std::string withPath(std::string_view message, Bytes unfinished);

/** The bytes that go on the indices of arrays in the sparse form, which V8 gives to any that has ever had a hole. */
size_t bytesOfIndices(Bytes clone);

bool hasSparseArray(Bytes clone, uint32_t length);

/** Turns each such array that is in fact full into the dense form, and returns the new size. */
size_t densify(MutableBytes clone);

}  // namespace bulkhead::clone
