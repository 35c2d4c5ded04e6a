#pragma once

#include <websocketpp/frame.hpp>

#include "js-api/net/socket.h"

namespace bulkhead::js {

/** A client's side of https://www.rfc-editor.org/rfc/rfc6455#section-5, with no extension. It answers pings by itself.
 */
class Frames final : public Decoder {
 public:
  using Opcode = websocketpp::frame::opcode::value;

  Frames(Socket& socket, v8::Isolate* isolate) : socket_(socket), isolate_(isolate) {}

  std::optional<Event> take(Bytes& input) override;
  void onReadEnd() override;
  void onDrained() override;

  /** `data` is a string or a view. Returns its size. Frames that follow each other closely wait for `flush`. */
  size_t send(Opcode kind, Value data);
  /** Returns how many bytes are left. In the middle of a read it waits for the answers to the messages that follow. */
  size_t flush();

 private:
  /** Takes bytes of the header, and says whether it is whole. */
  bool takeHeader(Bytes& input);
  /** Why the frame with this header may not come now, if it may not. */
  std::optional<Event> checkHeader();
  std::optional<Event> onControlFrame();
  std::optional<Event> onMessage(Bytes payload);
  void makeRoom(size_t size);
  Event fail(uint16_t code, std::string_view why);

  template <typename Fill>
  void queue(Opcode kind, size_t size, Fill fill);
  void queueOwedPong();
  websocketpp::frame::masking_key_type nextMask();
  void flushNow();

  Socket& socket_;
  v8::Isolate* isolate_;

  // The frame that is arriving.
  websocketpp::frame::basic_header basic_;
  websocketpp::frame::extended_header extended_;
  size_t headerBytes_ = 0;
  /** Of its payload. Unset until its header is whole. */
  std::optional<uint64_t> left_;
  std::string control_;

  // The message that is arriving, unless it lies whole in one read.
  std::optional<Opcode> message_;
  std::unique_ptr<v8::BackingStore> store_;
  size_t stored_ = 0;

  bool isReading_ = false;
  /** Nothing follows a close frame or a fault. */
  bool hasReadLast_ = false;
  bool hasSentClose_ = false;
  std::optional<std::string> owedPong_;
  Clock::time_point flushedAt_;
  std::array<uint32_t, 64> masks_{};
  size_t masksLeft_ = 0;
};

}  // namespace bulkhead::js
