#include "js-api/encoding/encoding.h"

#include <cstring>
#include <memory>

#include "js-api/libnode/simdutf.h"
#include "js-api/libnode/v8_internals.h"
#include "js-api/natives.h"

namespace bulkhead::js {
namespace {

/** Working memory, which is on the stack for a short text. */
template <typename T>
class ScratchArray {
 public:
  explicit ScratchArray(size_t count) : large_(count > kSmall ? std::make_unique_for_overwrite<T[]>(count) : nullptr) {}
  T* data() { return large_ ? large_.get() : small_.data(); }

 private:
  static constexpr size_t kSmall = 2048;
  std::array<T, kSmall> small_;
  std::unique_ptr<T[]> large_;
};

/** As `contentsOf`, but leaves a small array on V8's heap: giving it a buffer costs more than decoding it. */
class Input {
 public:
  explicit Input(Value view) {
    const auto contents = view.As<v8::ArrayBufferView>()->GetContents(small_);
    text_ = asText({contents.data(), contents.size()});
  }
  std::string_view text() const { return text_; }

 private:
  std::array<uint8_t, libnode::kLargestArrayInHeap> small_;
  std::string_view text_;
};

/** Returns what `create` makes of `length` characters, or throws if that is more than a string holds. */
template <typename Create>
void returnString(Call call, size_t length, Create create) {
  v8::Local<v8::String> string;
  if (length <= v8::String::kMaxLength && create(static_cast<int>(length)).ToLocal(&string)) {
    return call.GetReturnValue().Set(string);
  }
  v8::Isolate* isolate = call.GetIsolate();
  isolate->ThrowException(v8::Exception::RangeError(toJs(isolate, "The text is too long for a string")));
}

void returnLatin1(Call call, std::string_view text) {
  returnString(call, text.size(), [&](int length) {
    return v8::String::NewFromOneByte(call.GetIsolate(), asBytes(text).data(), v8::NewStringType::kNormal, length);
  });
}

void returnUtf16(Call call, const void* units, size_t count) {
  returnString(call, count, [&](int length) {
    return v8::String::NewFromTwoByte(call.GetIsolate(), static_cast<const uint16_t*>(units),
                                      v8::NewStringType::kNormal, length);
  });
}

void latin1ToString(Call call) { returnLatin1(call, Input(call[0]).text()); }

void utf16ToString(Call call) {
  const Bytes units = contentsOf(call[0]);
  returnUtf16(call, units.data(), units.size() / 2);
}

void utf8ToString(Call call) {
  const Input input(call[0]);
  const std::string_view utf8 = input.text();
  if (auto string = decodeWellFormedUtf8(call.GetIsolate(), utf8); !string.IsEmpty()) {
    return call.GetReturnValue().Set(string.ToLocalChecked());
  }
  if (call[1]->IsTrue() && !simdutf::validate_utf8(utf8.data(), utf8.size())) return;
  // V8 reads its input twice, and another context could change shared memory in between.
  const std::string copy(utf8);
  returnString(call, copy.size(), [&](int length) {
    return v8::String::NewFromUtf8(call.GetIsolate(), copy.data(), v8::NewStringType::kNormal, length);
  });
}

/** `output` must have room for all of it. Returns zero if the text has a lone surrogate. */
size_t convertWellFormed(v8::Isolate* isolate, v8::Local<v8::String> text, char* output) {
  const v8::String::ValueView view(isolate, text);
  return view.is_one_byte()
             ? simdutf::convert_latin1_to_utf8(reinterpret_cast<const char*>(view.data8()), view.length(), output)
             : simdutf::convert_utf16_to_utf8(reinterpret_cast<const char16_t*>(view.data16()), view.length(), output);
}

/** Writes as many whole characters as fit. Returns the code units read and the bytes written. */
std::pair<size_t, size_t> convert(v8::Isolate* isolate, v8::Local<v8::String> text, MutableBytes output, bool fits) {
  auto* start = reinterpret_cast<char*>(output.data());
  size_t read = text->Length();
  size_t written = fits ? convertWellFormed(isolate, text, start) : 0;
  if (written == 0) {
    written = text->WriteUtf8V2(isolate, start, output.size(), v8::String::WriteFlags::kReplaceInvalidUtf8, &read);
  }
  return {read, written};
}

void stringToUtf8(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  const auto text = call[0].As<v8::String>();
  const size_t size = text->Utf8LengthV2(isolate);
  const auto buffer = v8::ArrayBuffer::New(isolate, size, v8::BackingStoreInitializationMode::kUninitialized);
  convert(isolate, text, {static_cast<uint8_t*>(buffer->Data()), size}, true);
  call.GetReturnValue().Set(buffer);
}

void writeUtf8(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  const auto text = call[0].As<v8::String>();
  const MutableBytes output = contentsOf(call[1]);
  const size_t length = text->Length();
  // Measuring a text that cannot fit would make writing it piece by piece take quadratic time.
  const bool fits =
      3 * length <= output.size() || (length <= output.size() && text->Utf8LengthV2(isolate) <= output.size());
  const auto [read, written] = output.empty() ? std::pair<size_t, size_t>() : convert(isolate, text, output, fits);
  const std::array counts{static_cast<uint32_t>(read), static_cast<uint32_t>(written)};
  std::memcpy(contentsOf(call[2]).data(), counts.data(), sizeof counts);
}

/** Calls `use` with the string's characters as bytes, unless one of them is above U+00FF. */
template <typename Use>
void withLatin1(Call call, Use use) {
  const auto text = call[0].As<v8::String>();
  if (!text->IsOneByte() && !text->ContainsOnlyOneByte()) return;
  ScratchArray<uint8_t> latin1(text->Length());
  text->WriteOneByteV2(call.GetIsolate(), 0, text->Length(), latin1.data());
  use(asText({latin1.data(), static_cast<size_t>(text->Length())}));
}

void latin1ToBase64(Call call) {
  withLatin1(call, [&](std::string_view input) {
    ScratchArray<char> output(roundUp(input.size(), 3) / 3 * 4);
    const size_t size = simdutf::binary_to_base64(input.data(), input.size(), output.data(), simdutf::base64_default);
    returnLatin1(call, {output.data(), size});
  });
}

void base64ToLatin1(Call call) {
  withLatin1(call, [&](std::string_view input) {
    ScratchArray<char> output(input.size());
    const auto [error, size] =
        simdutf::base64_to_binary(input.data(), input.size(), output.data(), simdutf::base64_default, simdutf::loose);
    if (error == 0) returnLatin1(call, {output.data(), size});
  });
}

constexpr auto kNatives = std::to_array<Native>({
    {"latin1ToString", latin1ToString},
    {"utf16ToString", utf16ToString},
    {"utf8ToString", utf8ToString},
    {"stringToUtf8", stringToUtf8},
    {"writeUtf8", writeUtf8},
    {"latin1ToBase64", latin1ToBase64},
    {"base64ToLatin1", base64ToLatin1},
});
const Registration kRegistration(kNatives);

}  // namespace

v8::MaybeLocal<v8::String> decodeWellFormedUtf8(v8::Isolate* isolate, std::string_view utf8) {
  const auto fromLatin1 = [&](const char* data, size_t length) -> v8::MaybeLocal<v8::String> {
    if (length > v8::String::kMaxLength) return {};
    return v8::String::NewFromOneByte(isolate, reinterpret_cast<const uint8_t*>(data), v8::NewStringType::kNormal,
                                      static_cast<int>(length));
  };
  if (simdutf::validate_ascii(utf8.data(), utf8.size())) return fromLatin1(utf8.data(), utf8.size());
  ScratchArray<char16_t> units(utf8.size());
  auto* latin1 = reinterpret_cast<char*>(units.data());
  if (const size_t count = simdutf::convert_utf8_to_latin1(utf8.data(), utf8.size(), latin1)) {
    return fromLatin1(latin1, count);
  }
  const size_t count = simdutf::convert_utf8_to_utf16(utf8.data(), utf8.size(), units.data());
  if (count == 0 || count > v8::String::kMaxLength) return {};
  return v8::String::NewFromTwoByte(isolate, reinterpret_cast<const uint16_t*>(units.data()),
                                    v8::NewStringType::kNormal, static_cast<int>(count));
}

}  // namespace bulkhead::js
