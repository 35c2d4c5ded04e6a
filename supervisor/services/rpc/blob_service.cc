#include "supervisor/services/rpc/blob_service.h"

namespace bulkhead {

kj::Promise<void> BlobService::append(AppendContext call) {
  const auto params = call.getParams();
  blobs_.append(decodeName(params.getUrl()), decodeName(params.getType()), params.getPiece(), caller_.identity.account);
  return kj::READY_NOW;
}

kj::Promise<void> BlobService::read(ReadContext call) {
  const size_t index = call.getParams().getIndex();
  const BlobUrls::Blob* blob = blobs_.find(decodeName(call.getParams().getUrl()));
  const bool isFound = blob != nullptr && index < blob->pieces.size();
  auto results = call.initResults(ipc::sizeHint(isFound ? blob->type.size() + blob->pieces[index].size() : 0));
  results.setIsFound(isFound);
  if (!isFound) return kj::READY_NOW;
  results.setType(ipc::toWire(blob->type));
  results.setBytes(blob->bytes);
  results.setPiece(ipc::toWire(blob->pieces[index]));
  return kj::READY_NOW;
}

kj::Promise<void> BlobService::revoke(RevokeContext call) {
  blobs_.revoke(decodeName(call.getParams().getUrl()));
  return kj::READY_NOW;
}

}  // namespace bulkhead
