#pragma once

#include <cstddef>
#include <cstdint>

// The part of the simdutf library that we call. libnode exports it without a header.
// NOLINTBEGIN(readability-identifier-naming, performance-enum-size)
#pragma GCC visibility push(default)
namespace simdutf {

struct result {
  /** Zero for success. */
  int error;
  size_t count;
};

enum base64_options : uint64_t { base64_default };
/** This is https://infra.spec.whatwg.org/#forgiving-base64-decode */
enum last_chunk_handling_options : uint64_t { loose };

bool validate_ascii(const char* input, size_t length) noexcept;
bool validate_utf8(const char* input, size_t length) noexcept;

size_t convert_latin1_to_utf8(const char* input, size_t length, char* output);
/** These three return zero if the input is malformed, or does not fit the encoding. */
size_t convert_utf8_to_latin1(const char* input, size_t length, char* output);
size_t convert_utf16_to_utf8(const char16_t* input, size_t length, char* output);
size_t convert_utf8_to_utf16(const char* input, size_t length, char16_t* output);

size_t binary_to_base64(const char* input, size_t length, char* output, base64_options options);
result base64_to_binary(const char* input, size_t length, char* output, base64_options options,
                        last_chunk_handling_options lastChunk);

}  // namespace simdutf
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming, performance-enum-size)
