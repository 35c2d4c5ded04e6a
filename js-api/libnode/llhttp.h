#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// The part of llhttp's C interface that we call. libnode exports it without a header.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

/** Its fields are reached only through the functions below. */
struct Llhttp {
  std::array<uint64_t, 12> opaque;
};

struct LlhttpSettings {
  using OnEvent = int (*)(Llhttp*);
  using OnData = int (*)(Llhttp*, const char* data, size_t size);

  OnEvent onMessageBegin{};
  OnData onProtocol{}, onUrl{}, onStatus{}, onMethod{}, onVersion{}, onHeaderField{}, onHeaderValue{};
  OnData onChunkExtensionName{}, onChunkExtensionValue{};
  OnEvent onHeadersComplete{};
  OnData onBody{};
  OnEvent onMessageComplete{}, onProtocolComplete{}, onUrlComplete{}, onStatusComplete{}, onMethodComplete{};
  OnEvent onVersionComplete{}, onHeaderFieldComplete{}, onHeaderValueComplete{};
  OnEvent onChunkExtensionNameComplete{}, onChunkExtensionValueComplete{}, onChunkHeader{}, onChunkComplete{},
      onReset{};
};

constexpr int kLlhttpRequest = 1;
constexpr int kLlhttpResponse = 2;
constexpr int kLlhttpOk = 0;
constexpr int kLlhttpPaused = 21;
/** From `onHeadersComplete`. */
constexpr int kLlhttpSkipBody = 1;

#pragma GCC visibility push(default)

void llhttp_init(Llhttp* parser, int type, const LlhttpSettings* settings);
void llhttp_reset(Llhttp* parser);
int llhttp_execute(Llhttp* parser, const char* data, size_t size);
int llhttp_finish(Llhttp* parser);

uint8_t llhttp_get_http_major(Llhttp* parser);
uint8_t llhttp_get_http_minor(Llhttp* parser);
uint8_t llhttp_get_method(Llhttp* parser);
int llhttp_get_status_code(Llhttp* parser);
uint8_t llhttp_get_upgrade(Llhttp* parser);
int llhttp_should_keep_alive(const Llhttp* parser);

const char* llhttp_get_error_pos(const Llhttp* parser);
const char* llhttp_get_error_reason(const Llhttp* parser);
const char* llhttp_errno_name(int error);
const char* llhttp_method_name(int method);

#pragma GCC visibility pop
}
// NOLINTEND(readability-identifier-naming)
