// The blobs that the supervisor keeps for a tab. object_urls.ts declares the natives.
#include "ipc/context/link.h"
#include "ipc/sharing/sharing.capnp.h"
#include "js-api/natives.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

ipc::Link& linkOf(Call call) { return Realm::of(call).surroundings().link(); }

wire::BlobUrls::Client blobUrlsOf(Call call) { return linkOf(call).supervisor().castAs<wire::BlobUrls>(); }

/** No URL that is in use is long enough to be cut, and no media type that means anything. */
std::string cutName(Call call, int index) {
  return toUtf8(call.GetIsolate(), call[index]).substr(0, ipc::kMaxNameBytes);
}

// Each of these waits for its answer, since a lane could take word of the URL to another context at once.

void shareBlob(Call call) {
  const std::string url = cutName(call, 0);
  const std::string type = cutName(call, 1);
  Bytes rest = contentsOf(call[2]);
  do {
    const Bytes piece = rest.first(std::min<size_t>(rest.size(), wire::BLOB_PIECE_BYTES));
    rest = rest.subspan(piece.size());
    auto request = blobUrlsOf(call).appendRequest(ipc::sizeHint(url.size() + type.size() + piece.size()));
    request.setUrl(ipc::toWire(url));
    request.setType(ipc::toWire(type));
    request.setPiece(ipc::toWire(piece));
    linkOf(call).call(kj::mv(request));
    Realm::of(call).surroundings().serveRequests();
  } while (!rest.empty());
}

void readSharedBlob(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  const std::string url = cutName(call, 0);
  v8::Local<v8::ArrayBuffer> buffer;
  for (size_t index = 0, filled = 0;; index++) {
    auto request = blobUrlsOf(call).readRequest(ipc::sizeHint(url.size()));
    request.setUrl(ipc::toWire(url));
    request.setIndex(index);
    const auto answer = linkOf(call).call(kj::mv(request));
    if (!answer.getIsFound()) return;
    if (index == 0) buffer = v8::ArrayBuffer::New(isolate, answer.getBytes());
    const Bytes piece = answer.getPiece();
    const size_t count = std::min(piece.size(), buffer->ByteLength() - filled);
    std::ranges::copy(piece.first(count), static_cast<uint8_t*>(buffer->Data()) + filled);
    filled += count;
    if (filled < buffer->ByteLength()) continue;
    return call.GetReturnValue().Set(toJsArray(isolate, {toJs(isolate, ipc::toString(answer.getType())), buffer}));
  }
}

void revokeSharedBlob(Call call) {
  const std::string url = cutName(call, 0);
  auto request = blobUrlsOf(call).revokeRequest(ipc::sizeHint(url.size()));
  request.setUrl(ipc::toWire(url));
  linkOf(call).call(kj::mv(request));
}

constexpr auto kNatives = std::to_array<Native>({
    {"shareBlob", shareBlob},
    {"readSharedBlob", readSharedBlob},
    {"revokeSharedBlob", revokeSharedBlob},
});
const Registration kRegistration(kNatives);

}  // namespace
}  // namespace bulkhead::js
