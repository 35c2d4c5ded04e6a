#pragma once

#include "ipc/context/supervisor.capnp.h"
#include "supervisor/services/rpc/caller.h"
#include "supervisor/tabs/context.h"

// Between the structs of supervisor.capnp and the supervisor's own. Decoding throws Violation.
namespace bulkhead {

/** A name as it goes into a stop line, which is one line. */
std::string toLabel(std::string name);

std::string decodeKey(capnp::Data::Reader key);
Script decode(wire::Script::Reader script);
Limits decode(wire::Limits::Reader limits);
Narrowing decode(wire::Narrowing::Reader permissions);
Parcel decode(wire::Message::Reader message);
/** A worker's accident, as the outcome that it gives its tab. */
Outcome decodeAccident(wire::Outcome::Reader accident);

void encode(const Code& code, wire::Code::Builder out);
void encode(const Region& region, wire::Memory::Builder out);
void encode(const Taken& taken, wire::Entry::Builder out);
void encodeJob(Context& context, const Code& code, wire::Job::Builder out);

/** About how many bytes each takes when encoded. */
size_t wireBytesOf(const Code& code);
size_t wireBytesOf(const Taken& taken);

template <typename Items>
capnp::MessageSize sizeOfAll(const Items& items) {
  size_t bytes = 0;
  for (const auto& item : items) bytes += wireBytesOf(item);
  return ipc::sizeHint(bytes);
}

}  // namespace bulkhead
