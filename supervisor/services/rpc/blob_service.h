#pragma once

#include "ipc/sharing/sharing.capnp.h"
#include "supervisor/services/rpc/caller.h"
#include "supervisor/services/sharing/blob_urls.h"

namespace bulkhead {

/** Serves `BlobUrls` of sharing.capnp to one context. */
class BlobService final : public wire::BlobUrls::Server {
 public:
  BlobService(Caller& caller, BlobUrls& blobs) : caller_(caller), blobs_(blobs) {}

 private:
  kj::Promise<void> append(AppendContext call) override;
  kj::Promise<void> read(ReadContext call) override;
  kj::Promise<void> revoke(RevokeContext call) override;

  Caller& caller_;
  BlobUrls& blobs_;
};

}  // namespace bulkhead
