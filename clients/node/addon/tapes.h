#pragma once

#include <napi.h>

#include "ipc/clone/writer.h"

namespace bulkhead::addon {

/**
 * Turns tapes into clones and back. A tape is a value laid out flat by JavaScript or for it, which is several times
 * faster than a call of Node-API for each part. src/tape.capnp describes it, and src/tape.ts the parcels that carry it.
 */
class Tapes {
 public:
  /** Hands its writer on to the next clone. Two are alive at once when a host function makes a call. */
  struct Recycle {
    void operator()(clone::CloneWriter* writer) const;
    Tapes* tapes;
  };
  using Clone = std::unique_ptr<clone::CloneWriter, Recycle>;

  explicit Tapes(Napi::Env env);

  Napi::ArrayBuffer outbox() const { return outbox_.Value(); }
  Napi::ArrayBuffer inbox() const { return inbox_.Value(); }

  /** Throws a CloneFault. */
  Clone toClone(Napi::Value parcel);

  /** Throws a CloneFault. */
  Napi::Value toParcel(Bytes clone, size_t maxBytes);

  /** While this is set, each parcel has a tape of its own. */
  bool isInboxTaken = false;

 private:
  Napi::Env env_;
  Napi::Reference<Napi::ArrayBuffer> outbox_;
  Napi::Reference<Napi::ArrayBuffer> inbox_;
  const uint32_t* outboxWords_;
  uint32_t* inboxWords_;
  std::unique_ptr<clone::CloneWriter> spare_;
};

}  // namespace bulkhead::addon
