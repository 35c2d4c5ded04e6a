#include "supervisor/services/sharing/blob_urls.h"

#include "ipc/sharing/sharing.capnp.h"
#include "supervisor/base/violation.h"

namespace bulkhead {
namespace {

constexpr size_t kRecordBytes = 320;

}  // namespace

BlobUrls::~BlobUrls() { freeAsChore(std::move(blobs_)); }

void BlobUrls::append(const std::string& url, const std::string& type, Bytes piece,
                      const std::shared_ptr<Account>& maker) {
  Blob& blob = blobs_.try_emplace(url, Blob{.type = type, .charge = {maker, 0}}).first->second;
  const bool isOpen = blob.charge.isOn(maker) && blob.bytes == blob.pieces.size() * wire::BLOB_PIECE_BYTES;
  if (isOpen) {
    blob.pieces.emplace_back(std::from_range, piece);
    blob.bytes += piece.size();
    blob.charge.resize(kRecordBytes + url.size() + blob.type.size() + blob.bytes);
  }
  require(isOpen && piece.size() <= wire::BLOB_PIECE_BYTES, "it sent a piece that does not fit its blob");
}

const BlobUrls::Blob* BlobUrls::find(const std::string& url) const {
  const auto found = blobs_.find(url);
  return found != blobs_.end() ? &found->second : nullptr;
}

void BlobUrls::revoke(const std::string& url) {
  Blobs revoked;
  revoked.insert(blobs_.extract(url));
  freeAsChore(std::move(revoked));
}

void BlobUrls::freeAsChore(Blobs blobs) {
  if (blobs.empty()) return;
  chores_.add([blobs = std::move(blobs)]() mutable {
    auto& pieces = blobs.begin()->second.pieces;
    if (!pieces.empty()) pieces.pop_back();
    if (pieces.empty()) blobs.erase(blobs.begin());
    return !blobs.empty();
  });
}

}  // namespace bulkhead
