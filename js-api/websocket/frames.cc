#include "js-api/websocket/frames.h"

#include <websocketpp/close.hpp>

#include "js-api/io/buffers.h"
#include "js-api/libnode/simdutf.h"
#include "js-api/random/random.h"

namespace bulkhead::js {
namespace {

using namespace std::chrono_literals;
namespace frame = websocketpp::frame;
namespace opcode = frame::opcode;
namespace status = websocketpp::close::status;

constexpr size_t kLargestMessage = 128 * kMiB;
/** With more than this unsent, only the last ping is answered, so a peer that never reads cannot fill our memory. */
constexpr size_t kLongestQueueForPongs = 64 * kKiB;
/** A frame that follows a write this closely is likely one of many, which then share a system call. */
constexpr auto kBurst = 100us;

Bytes takeUpTo(Bytes& input, uint64_t count) {
  const Bytes taken = input.first(std::min<uint64_t>(count, input.size()));
  input = input.subspan(taken.size());
  return taken;
}

bool isUtf8(std::string_view text) { return simdutf::validate_utf8(text.data(), text.size()); }

/** In place. The library's fast way wants whole, aligned words. */
void mask(MutableBytes bytes, frame::masking_key_type key) {
  const size_t lead = std::min(bytes.size(), -reinterpret_cast<uintptr_t>(bytes.data()) % sizeof(size_t));
  const size_t shifted = frame::byte_mask_circ(bytes.data(), lead, frame::prepare_masking_key(key));
  frame::word_mask_circ(bytes.data() + lead, bytes.size() - lead, shifted);
}

}  // namespace

// Reading

std::optional<Decoder::Event> Frames::take(Bytes& input) {
  isReading_ = true;
  if (hasReadLast_) {
    input = {};
    return std::nullopt;
  }
  if (!left_) {
    if (!takeHeader(input)) return std::nullopt;
    if (auto fault = checkHeader()) return fault;
    left_ = frame::get_payload_size(basic_, extended_);
    if (!message_ && !opcode::is_control(frame::get_opcode(basic_))) message_ = frame::get_opcode(basic_);
  }
  const Bytes piece = takeUpTo(input, *left_);
  const bool isControl = opcode::is_control(frame::get_opcode(basic_));
  const bool endsMessage = !isControl && frame::get_fin(basic_) && piece.size() == *left_;
  if (isControl) {
    control_ += asText(piece);
  } else if ((stored_ > 0 || !endsMessage) && !piece.empty()) {
    makeRoom(stored_ + *left_);
    std::ranges::copy(piece, static_cast<uint8_t*>(store_->Data()) + stored_);
    stored_ += piece.size();
  }
  *left_ -= piece.size();
  if (*left_ > 0) return std::nullopt;
  left_.reset();
  headerBytes_ = 0;
  if (isControl) return onControlFrame();
  if (!endsMessage) return std::nullopt;
  return onMessage(stored_ > 0 ? Bytes(static_cast<const uint8_t*>(store_->Data()), stored_) : piece);
}

bool Frames::takeHeader(Bytes& input) {
  constexpr size_t kBasic = frame::BASIC_HEADER_LENGTH;
  while (headerBytes_ < kBasic && !input.empty()) (headerBytes_++ == 0 ? basic_.b0 : basic_.b1) = takeUpTo(input, 1)[0];
  if (headerBytes_ < kBasic) return false;
  const size_t length = frame::get_header_len(basic_);
  const Bytes more = takeUpTo(input, length - headerBytes_);
  std::ranges::copy(more, extended_.bytes + (headerBytes_ - kBasic));
  return (headerBytes_ += more.size()) == length;
}

std::optional<Decoder::Event> Frames::checkHeader() {
  const auto broken = [this](std::string_view what) { return fail(status::protocol_error, what); };
  const Opcode kind = frame::get_opcode(basic_);
  const uint64_t size = frame::get_payload_size(basic_, extended_);
  if (frame::get_rsv1(basic_) || frame::get_rsv2(basic_) || frame::get_rsv3(basic_)) {
    return broken("a frame with a reserved bit set");
  }
  if (frame::get_masked(basic_)) return broken("a masked frame");
  if (opcode::reserved(kind)) return broken("a frame with an unknown opcode");
  if (opcode::is_control(kind)) {
    if (frame::get_fin(basic_) && size <= frame::limits::payload_size_basic) return std::nullopt;
    return broken("a control frame that is fragmented or too long");
  }
  if (kind == opcode::continuation && !message_) return broken("a continuation of no message");
  if (kind != opcode::continuation && message_) return broken("a message in the middle of another");
  if (size > kLargestMessage - stored_) return fail(status::message_too_big, "a message of more than 128 MiB");
  return std::nullopt;
}

void Frames::makeRoom(size_t size) {
  if (store_ && store_->ByteLength() >= size) return;
  // The last frame tells the exact size.
  const size_t capacity = frame::get_fin(basic_) ? size : std::min(std::max(size, 2 * stored_), kLargestMessage);
  auto grown = v8::ArrayBuffer::NewBackingStore(isolate_, capacity, v8::BackingStoreInitializationMode::kUninitialized);
  if (store_) std::copy_n(static_cast<const uint8_t*>(store_->Data()), stored_, static_cast<uint8_t*>(grown->Data()));
  store_ = std::move(grown);
}

std::optional<Decoder::Event> Frames::onMessage(Bytes payload) {
  auto store = std::move(store_);
  stored_ = 0;
  if (std::exchange(message_, std::nullopt) == opcode::text) {
    if (!isUtf8(asText(payload))) return fail(status::invalid_payload, "text that is not UTF-8");
    return Event{NetEvent::kMessage, toJs(isolate_, asText(payload))};
  }
  if (store && store->ByteLength() == payload.size()) {
    return Event{NetEvent::kMessage, v8::ArrayBuffer::New(isolate_, std::move(store))};
  }
  return Event{NetEvent::kMessage, copyToBuffer(isolate_, payload)};
}

std::optional<Decoder::Event> Frames::onControlFrame() {
  const std::string payload = std::exchange(control_, {});
  if (frame::get_opcode(basic_) == opcode::ping) {
    owedPong_ = payload;
    if (socket_.queue().size() <= kLongestQueueForPongs) queueOwedPong();
  }
  if (frame::get_opcode(basic_) != opcode::close) return std::nullopt;

  websocketpp::lib::error_code fault;
  const uint16_t code = websocketpp::close::extract_code(payload, fault);
  if (fault) return fail(status::protocol_error, "a close frame with an invalid code");
  const std::string reason = websocketpp::close::extract_reason(payload, fault);
  if (fault) return fail(status::invalid_payload, "a close frame whose reason is not UTF-8");
  hasReadLast_ = true;
  return Event{NetEvent::kCloseFrame, toJsArray(isolate_, {v8::Integer::New(isolate_, code), toJs(isolate_, reason)})};
}

Decoder::Event Frames::fail(uint16_t code, std::string_view why) {
  hasReadLast_ = true;
  store_.reset();
  return {NetEvent::kBadFrame, toJsArray(isolate_, {v8::Integer::New(isolate_, code), toJs(isolate_, why)})};
}

void Frames::onReadEnd() {
  isReading_ = false;
  if (flush() == 0) onDrained();
}

// Writing

template <typename Fill>
void Frames::queue(Opcode kind, size_t size, Fill fill) {
  if (hasSentClose_) return;
  hasSentClose_ = kind == opcode::close;
  const frame::masking_key_type key = nextMask();
  const std::string header =
      frame::prepare_header({kind, size, /*fin=*/true, /*mask=*/true}, frame::extended_header(size, key.i));
  const MutableBytes room = socket_.queue().addRoom(header.size() + size);
  std::ranges::copy(header, room.begin());
  fill(reinterpret_cast<char*>(room.last(size).data()));
  mask(room.last(size), key);
}

size_t Frames::send(Opcode kind, Value data) {
  size_t size = 0;
  if (data->IsString()) {
    const auto text = data.As<v8::String>();
    size = text->Utf8LengthV2(isolate_);
    queue(kind, size,
          [&](char* to) { text->WriteUtf8V2(isolate_, to, size, v8::String::WriteFlags::kReplaceInvalidUtf8); });
  } else {
    const auto view = data.As<v8::ArrayBufferView>();
    size = view->ByteLength();
    queue(kind, size, [&](char* to) { view->CopyContents(to, size); });
  }
  if (kind == opcode::close || Clock::now() - flushedAt_ > kBurst) flushNow();
  return size;
}

void Frames::queueOwedPong() {
  const auto payload = std::exchange(owedPong_, std::nullopt);
  if (payload) queue(opcode::pong, payload->size(), [&](char* to) { std::ranges::copy(*payload, to); });
}

void Frames::onDrained() {
  if (!owedPong_) return;
  queueOwedPong();
  flushNow();
}

size_t Frames::flush() {
  if (!isReading_ && !socket_.queue().empty()) flushNow();
  return socket_.queue().size();
}

void Frames::flushNow() {
  socket_.flush();
  flushedAt_ = Clock::now();
}

frame::masking_key_type Frames::nextMask() {
  if (masksLeft_ == 0) {
    fillWithRandom(mutableBytesOf(masks_));
    masksLeft_ = masks_.size();
  }
  return {.i = masks_[--masksLeft_]};
}

}  // namespace bulkhead::js
