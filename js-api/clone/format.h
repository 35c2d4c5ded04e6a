#pragma once

#include <cstdint>

// A clone is a value, as a tape or in V8's format, and after it what V8 leaves to its embedder:
//
//   value  [Record payload]...  [u64 size of the records]  [Stamp]  u8 tag
//
// The size is there only if the tag has kHasRecords, and the stamp of trace_record.h only if it has
// kHasStamp, so a plain message grows by one byte.
namespace bulkhead::js::clone {

/** The rest of the tag is the sender's own `Kind`, from native.ts. */
constexpr uint8_t kHasRecords = 0x80;
constexpr uint8_t kHasStamp = 0x40;

/** V8 numbers transferred buffers, shared buffers and modules apart, each in the order of its records. */
struct Record {
  enum Type : uint8_t {
    /** The payload is the contents. `extra` is the largest length plus one if it is resizable, or zero. */
    kBuffer,
    /** `extra` is an index into the message's memory. */
    kMappedBuffer,
    kSharedBuffer,
    /** The payload is the WebAssembly binary. */
    kModule,
    /** `extra` is how many of the last ports serve transferred streams, and are not for the script. */
    kCarriers,
  };

  uint64_t type;
  uint64_t length;
  uint64_t extra;
};

}  // namespace bulkhead::js::clone
