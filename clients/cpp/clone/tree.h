#pragma once

#include "clients/cpp/include/bulkhead/value.h"
#include "ipc/clone/writer.h"

// Between clones and the `Value` of C++ programs. These throw a CloneFault.
namespace bulkhead::clone {

/** Gives the string that stands for a function, stream, request or response. */
using StandIn = std::function<std::string(const Value& link)>;

void write(CloneWriter& writer, const Value& value, const StandIn& standIn = {});
std::vector<uint8_t> encode(const Value& value, size_t maxBytes = SIZE_MAX);

/** An object that is referred to again is charged again, as if it were a copy. */
Value decode(Bytes clone, size_t maxBytes);

}  // namespace bulkhead::clone
