// The natives that connection.ts declares.
#include <cstddef>
#include <websocketpp/sha1/sha1.hpp>

#include "js-api/io/buffers.h"
#include "js-api/natives.h"
#include "js-api/websocket/frames.h"

namespace bulkhead::js {
namespace {

Socket* socketOf(Call call) { return static_cast<Socket*>(Network::of(Realm::of(call)).handles.find(call[0])); }

/** Null once the socket has been closed. */
Frames* framesOf(Call call) {
  Socket* socket = socketOf(call);
  return socket != nullptr ? static_cast<Frames*>(socket->decoder()) : nullptr;
}

void startFrames(Call call) {
  Socket* socket = socketOf(call);
  if (socket != nullptr) socket->decodeWith(std::make_unique<Frames>(*socket, call.GetIsolate()), toIndex(call[1]));
}

void sendFrame(Call call) {
  Frames* frames = framesOf(call);
  const auto kind = static_cast<Frames::Opcode>(toIndex(call[1]));
  call.GetReturnValue().Set(static_cast<double>(frames != nullptr ? frames->send(kind, call[2]) : 0));
}

void flushFrames(Call call) {
  Frames* frames = framesOf(call);
  call.GetReturnValue().Set(static_cast<double>(frames != nullptr ? frames->flush() : 0));
}

/** OpenSSL's would have to start that library. */
void sha1OfText(Call call) {
  const std::string text = toUtf8(call.GetIsolate(), call[0]);
  std::array<uint8_t, 20> hash{};
  websocketpp::sha1::calc(text.data(), text.size(), hash.data());
  call.GetReturnValue().Set(copyToJs(call.GetIsolate(), hash));
}

constexpr auto kNatives = std::to_array<Native>({
    {"startFrames", startFrames},
    {"sendFrame", sendFrame},
    {"flushFrames", flushFrames},
    {"sha1OfText", sha1OfText},
});
const Registration kRegistration(kNatives);

}  // namespace
}  // namespace bulkhead::js
