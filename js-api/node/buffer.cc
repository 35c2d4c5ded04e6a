#include "js-api/node/buffer.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "js-api/libnode/simdutf.h"
#include "js-api/natives.enums.h"
#include "js-api/natives.h"

// The loops of `Buffer` that V8 has no built-in for.
namespace bulkhead::js {
namespace {

/** Three arguments: a view, a start and an end. They are clamped, since a script can fake a `length`. */
MutableBytes rangeAt(Call call, int first) {
  const MutableBytes bytes = contentsOf(call[first]);
  const auto clamp = [&](Value index) {
    const double number = toNumber(index);
    return number > 0 ? static_cast<size_t>(std::min(number, static_cast<double>(bytes.size()))) : 0;
  };
  const size_t end = clamp(call[first + 2]);
  return bytes.first(end).subspan(std::min(clamp(call[first + 1]), end));
}

v8::MaybeLocal<v8::String> decode(v8::Isolate* isolate, Charset charset, Bytes bytes) {
  const size_t units = charset == Charset::kUtf16 ? bytes.size() / 2 : bytes.size();
  if (units == 0) return v8::String::Empty(isolate);
  if (units > v8::String::kMaxLength) return {};
  const auto length = static_cast<int>(units);
  constexpr auto kType = v8::NewStringType::kNormal;
  if (charset == Charset::kUtf8)
    return v8::String::NewFromUtf8(isolate, reinterpret_cast<const char*>(bytes.data()), kType, length);
  if (charset == Charset::kLatin1) return v8::String::NewFromOneByte(isolate, bytes.data(), kType, length);
  std::vector<uint16_t> aligned(units);
  std::memcpy(aligned.data(), bytes.data(), units * 2);
  return v8::String::NewFromTwoByte(isolate, aligned.data(), kType, length);
}

size_t encode(v8::Isolate* isolate, Charset charset, v8::Local<v8::String> text, MutableBytes bytes) {
  if (bytes.empty() || text->Length() == 0) return 0;
  if (charset == Charset::kUtf8) {
    return text->WriteUtf8V2(isolate, reinterpret_cast<char*>(bytes.data()), bytes.size(),
                             v8::String::WriteFlags::kReplaceInvalidUtf8);
  }
  const size_t units = std::min<size_t>(text->Length(), charset == Charset::kUtf16 ? bytes.size() / 2 : bytes.size());
  if (charset == Charset::kLatin1 || units == 0) {
    text->WriteOneByteV2(isolate, 0, units, bytes.data());
    return units;
  }
  std::vector<uint16_t> aligned(units);
  text->WriteV2(isolate, 0, units, aligned.data());
  std::memcpy(bytes.data(), aligned.data(), units * 2);
  return units * 2;
}

void bufferDecode(Call call) {
  v8::Local<v8::String> text;
  if (decode(call.GetIsolate(), static_cast<Charset>(toIndex(call[0])), rangeAt(call, 1)).ToLocal(&text)) {
    call.GetReturnValue().Set(text);
  }
}

void bufferEncode(Call call) {
  const auto charset = static_cast<Charset>(toIndex(call[0]));
  const size_t written = encode(call.GetIsolate(), charset, call[1].As<v8::String>(), rangeAt(call, 2));
  call.GetReturnValue().Set(static_cast<double>(written));
}

void bufferUtf8Length(Call call) {
  call.GetReturnValue().Set(static_cast<uint32_t>(call[0].As<v8::String>()->Utf8LengthV2(call.GetIsolate())));
}

void bufferCompare(Call call) {
  const int order = asText(contentsOf(call[0])).compare(asText(contentsOf(call[1])));
  call.GetReturnValue().Set(std::clamp(order, -1, 1));
}

void bufferFind(Call call) {
  const Bytes needle = contentsOf(call[0]);
  const Bytes haystack = rangeAt(call, 1);
  // Unlike the standard library's search, glibc's takes linear time.
  const auto* found =
      static_cast<const uint8_t*>(memmem(haystack.data(), haystack.size(), needle.data(), needle.size()));
  call.GetReturnValue().Set(found == nullptr ? -1 : static_cast<double>(found - contentsOf(call[1]).data()));
}

void bufferFindLast(Call call) {
  const size_t found = asText(rangeAt(call, 1)).rfind(asText(contentsOf(call[0])));
  call.GetReturnValue().Set(found == std::string_view::npos ? -1 : static_cast<double>(found));
}

template <bool (*Validate)(const char*, size_t) noexcept>
void validate(Call call) {
  const Bytes bytes = contentsOf(call[0]);
  call.GetReturnValue().Set(Validate(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
}

/** Empty until the class has been loaded. */
v8::Eternal<v8::Value>& bufferPrototype() {
  static v8::Eternal<v8::Value> prototype;
  return prototype;
}

void noteBufferPrototype(Call call) { bufferPrototype() = {call.GetIsolate(), call[0]}; }

constexpr auto kNatives = std::to_array<Native>({
    {"noteBufferPrototype", noteBufferPrototype},
    {"bufferDecode", bufferDecode},
    {"bufferEncode", bufferEncode},
    {"bufferUtf8Length", bufferUtf8Length},
    {"bufferCompare", bufferCompare},
    {"bufferFind", bufferFind},
    {"bufferFindLast", bufferFindLast},
    {"bufferIsUtf8", validate<simdutf::validate_utf8>},
    {"bufferIsAscii", validate<simdutf::validate_ascii>},
});
const Registration kRegistration(kNatives);

}  // namespace

bool isNodeBuffer(v8::Isolate* isolate, v8::Local<v8::ArrayBufferView> view) {
  if (bufferPrototype().IsEmpty() || !view->IsUint8Array()) return false;
  for (Value link = view; link->IsObject() && !link->IsProxy(); link = link.As<v8::Object>()->GetPrototypeV2()) {
    if (link == bufferPrototype().Get(isolate)) return true;
  }
  return false;
}

}  // namespace bulkhead::js
