// The linker finds a function that has gone. These find a structure or a constant that has changed.
#include <algorithm>
#include <span>
#include <string>

#include "js-api/libnode/ada.h"
#include "js-api/libnode/check/check.h"
#include "js-api/libnode/llhttp.h"
#include "js-api/libnode/simdutf.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] void llhttp_settings_init(LlhttpSettings* settings);

namespace bulkhead::libnode {
namespace {

std::string_view textOf(AdaString text) { return {text.data, text.length}; }

void checkAda() {
  constexpr std::string_view kUrl = "https://me:pw@example.com:81/a?b=c#d";
  void* url = ada_parse(kUrl.data(), kUrl.size());
  expect(textOf(ada_get_href(url)) == kUrl, "ada's strings are laid out as AdaString");
  constexpr std::array<uint32_t, 8> kComponents{6, 10, 13, 25, 81, 28, 30, 34};
  expect(std::ranges::equal(std::span(ada_get_components(url), kComponents.size()), kComponents),
         "ada's components are in the order that url.ts names");
  ada_free(url);

  void* params = ada_parse_search_params("b=c", 3);
  void* entries = ada_search_params_get_entries(params);
  const AdaPair pair = ada_search_params_entries_iter_next(entries);
  expect(textOf(pair.key) == "b" && textOf(pair.value) == "c", "ada's pairs are laid out as AdaPair");
  ada_free_search_params_entries_iter(entries);
  ada_free_search_params(params);
}

/** Whether `initialize`, which fills the library's own structure, writes to just as many bytes as T has. */
template <typename T>
bool fillsExactly(auto initialize) {
  constexpr uint64_t kUntouched = 0xaaaa'aaaa'aaaa'aaaa;
  std::array<uint64_t, 128> room{};
  room.fill(kUntouched);
  initialize(reinterpret_cast<T*>(room.data()));
  return (room.size() - std::ranges::count(room, kUntouched)) * sizeof(uint64_t) == sizeof(T);
}

struct Transcript : Llhttp {
  std::string text;
};

template <char Mark, int Result = kLlhttpOk>
int noteEvent(Llhttp* parser) {
  static_cast<Transcript*>(parser)->text += Mark;
  return Result;
}

template <char Mark>
int noteData(Llhttp* parser, const char* data, size_t size) {
  static_cast<Transcript*>(parser)->text += Mark + std::string(data, size);
  return kLlhttpOk;
}

/** What the callbacks hear of one message, or nothing if the parser does not pause at its end. */
template <int AfterHead>
std::string transcribe(int type, std::string_view message) {
  const LlhttpSettings settings{.onUrl = noteData<'U'>,
                                .onStatus = noteData<'S'>,
                                .onHeaderField = noteData<'F'>,
                                .onHeaderValue = noteData<'V'>,
                                .onHeadersComplete = noteEvent<'H', AfterHead>,
                                .onBody = noteData<'B'>,
                                .onMessageComplete = noteEvent<'.', kLlhttpPaused>,
                                .onHeaderFieldComplete = noteEvent<':'>,
                                .onHeaderValueComplete = noteEvent<';'>};
  Transcript parser{};
  llhttp_init(&parser, type, &settings);
  const int status = llhttp_execute(&parser, message.data(), message.size());
  return llhttp_errno_name(status) == std::string_view("HPE_PAUSED") ? parser.text : "";
}

void checkLlhttp() {
  const bool fits = fillsExactly<Llhttp>([](Llhttp* parser) { llhttp_init(parser, kLlhttpRequest, nullptr); }) &&
                    fillsExactly<LlhttpSettings>(llhttp_settings_init);
  expect(fits, "llhttp's parser and settings have the sizes of Llhttp and LlhttpSettings");
  if (!fits) return;
  expect(transcribe<kLlhttpOk>(kLlhttpRequest, "PUT /a HTTP/1.1\r\ncontent-length: 2\r\n\r\nhi") ==
             "U/aFcontent-length:V2;HBhi.",
         "llhttp calls back for a request as llhttp.h says");
  expect(transcribe<kLlhttpSkipBody>(kLlhttpResponse, "HTTP/1.1 200 ok\r\ncontent-length: 2\r\n\r\n") ==
             "SokFcontent-length:V2;H.",
         "llhttp calls back for a response as llhttp.h says");
}

/** The names of its functions hold the types of their arguments. */
void checkSimdutf() {
  std::array<char, 8> bytes{};
  const auto decode = [&](std::string_view text) {
    return simdutf::base64_to_binary(text.data(), text.size(), bytes.data(), simdutf::base64_default, simdutf::loose);
  };
  const simdutf::result unpadded = decode("+/8");
  expect(unpadded.error == 0 && unpadded.count == 2 && decode("-_8").error != 0,
         "simdutf's results and options for base64 are as simdutf.h says");
}

}  // namespace

void checkLibraries() {
  checkAda();
  checkLlhttp();
  checkSimdutf();
}

}  // namespace bulkhead::libnode
