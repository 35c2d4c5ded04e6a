// HTTP/1.1 messages from bytes, with llhttp. No script runs while it parses: each call returns what it
// found of one message, and messages.bundle.ts passes that on.
#include <algorithm>
#include <vector>

#include "js-api/io/table.h"
#include "js-api/libnode/llhttp.h"
#include "js-api/natives.h"

namespace bulkhead::js {
namespace {

/** The last two are as in messages.bundle.ts. */
Value fromLatin1(v8::Isolate* isolate, std::string_view text) {
  return v8::String::NewFromOneByte(isolate, asBytes(text).data(), v8::NewStringType::kNormal,
                                    static_cast<int>(text.size()))
      .ToLocalChecked();
}

class Parser : Llhttp {
 public:
  Parser(bool isRequest, size_t maxHeadBytes) : Llhttp{}, isRequest_(isRequest), maxHeadBytes_(maxHeadBytes) {
    static constexpr LlhttpSettings kSettings{
        .onUrl = onData<&Parser::addToTarget>,
        .onStatus = onData<&Parser::addToTarget>,
        .onHeaderField = onData<&Parser::addToFields>,
        .onHeaderValue = onData<&Parser::addToFields>,
        .onHeadersComplete = onEvent<&Parser::endHead>,
        .onBody = onData<&Parser::addToBody>,
        .onMessageComplete = onEvent<&Parser::endMessage>,
        .onHeaderFieldComplete = onEvent<&Parser::endLine>,
        .onHeaderValueComplete = onEvent<&Parser::endLine>,
    };
    llhttp_init(this, isRequest ? kLlhttpRequest : kLlhttpResponse, &kSettings);
  }

  /** Empty input is the end of the connection. Returns a `Parsed` of messages.bundle.ts. */
  Value parse(v8::Isolate* isolate, std::string_view input, bool expectsBody) {
    isolate_ = isolate;
    expectsBody_ = expectsBody;
    head_ = v8::Undefined(isolate);
    body_.clear();
    hasEnded_ = keepsAlive_ = upgrades_ = false;
    const int status = input.empty() ? llhttp_finish(this) : llhttp_execute(this, input.data(), input.size());
    const size_t used = hasEnded_ && !input.empty() ? llhttp_get_error_pos(this) - input.data() : input.size();
    Value last = v8::Undefined(isolate);
    if (hasEnded_) {
      last = takeFields();
      llhttp_reset(this);
    } else if (status != kLlhttpOk) {
      last = describe(status);
    }
    return toJsArray(isolate,
                     {v8::Number::New(isolate, static_cast<double>(used)), v8::Boolean::New(isolate, keepsAlive_),
                      v8::Boolean::New(isolate, upgrades_), head_, takeBody(), last});
  }

 private:
  template <int (Parser::*Method)(std::string_view)>
  static int onData(Llhttp* parser, const char* data, size_t size) {
    return (static_cast<Parser*>(parser)->*Method)({data, size});
  }

  template <int (Parser::*Method)()>
  static int onEvent(Llhttp* parser) {
    return (static_cast<Parser*>(parser)->*Method)();
  }

  int addTo(std::string& text, std::string_view more) {
    overflowed_ = target_.size() + fields_.size() + more.size() > maxHeadBytes_;
    if (overflowed_) return -1;
    text += more;
    return kLlhttpOk;
  }

  int addToTarget(std::string_view text) { return addTo(target_, text); }
  int addToFields(std::string_view text) { return addTo(fields_, text); }

  int addToBody(std::string_view bytes) {
    body_.push_back(bytes);
    return kLlhttpOk;
  }

  int endLine() {
    fields_.erase(fields_.find_last_not_of(" \t") + 1);
    return addToFields("\n");
  }

  int endHead() {
    const int status = llhttp_get_status_code(this);
    noteConnection();
    const Value first = isRequest_ ? fromLatin1(isolate_, llhttp_method_name(llhttp_get_method(this)))
                                   : v8::Integer::New(isolate_, status).As<v8::Value>();
    const int version = (10 * llhttp_get_http_major(this)) + llhttp_get_http_minor(this);
    head_ =
        toJsArray(isolate_, {first, fromLatin1(isolate_, target_), v8::Integer::New(isolate_, version), takeFields()});
    target_.clear();
    // https://www.rfc-editor.org/rfc/rfc9112#section-6.3
    return isRequest_ || (expectsBody_ && status >= 200 && status != 204 && status != 304) ? kLlhttpOk
                                                                                           : kLlhttpSkipBody;
  }

  int endMessage() {
    noteConnection();
    hasEnded_ = true;
    return kLlhttpPaused;
  }

  void noteConnection() {
    keepsAlive_ = llhttp_should_keep_alive(this) != 0;
    upgrades_ = llhttp_get_upgrade(this) != 0;
  }

  Value takeFields() {
    if (!fields_.empty()) fields_.pop_back();
    const Value fields = fromLatin1(isolate_, fields_);
    fields_.clear();
    return fields;
  }

  /** As one array, however small the peer made its chunks. */
  Value takeBody() {
    size_t size = 0;
    for (const auto piece : body_) size += piece.size();
    if (size == 0) return v8::Undefined(isolate_);
    const auto buffer = v8::ArrayBuffer::New(isolate_, size, v8::BackingStoreInitializationMode::kUninitialized);
    auto* out = static_cast<char*>(buffer->Data());
    for (const auto piece : body_) out = std::ranges::copy(piece, out).out;
    return buffer;
  }

  Value describe(int status) {
    return toJsArray(isolate_, {toJs(isolate_, overflowed_ ? "HPE_HEADER_OVERFLOW" : llhttp_errno_name(status)),
                                toJs(isolate_, overflowed_ ? "Header overflow" : llhttp_get_error_reason(this))});
  }

  const bool isRequest_;
  const size_t maxHeadBytes_;
  /** The URL of a request, or the reason phrase of a response. */
  std::string target_;
  /** Names and values by turns, each on its own line. After the head, the trailers. */
  std::string fields_;
  bool overflowed_ = false;

  // Of the call under way.
  v8::Isolate* isolate_ = nullptr;
  bool expectsBody_ = true;
  Value head_;
  std::vector<std::string_view> body_;
  bool hasEnded_ = false;
  bool keepsAlive_ = false;
  bool upgrades_ = false;
};

Table<Parser>& parsers() {
  static Table<Parser> table;
  return table;
}

void openHttpParser(Call call) {
  call.GetReturnValue().Set(parsers().add(std::make_unique<Parser>(call[0]->IsTrue(), toIndex(call[1]))));
}

void closeHttpParser(Call call) { parsers().take(call[0]); }

void parseHttp(Call call) {
  const std::string_view input = asText(contentsOf(call[1])).substr(0, toIndex(call[3]));
  const size_t start = std::min<size_t>(toIndex(call[2]), input.size());
  call.GetReturnValue().Set(parsers().find(call[0])->parse(call.GetIsolate(), input.substr(start), call[4]->IsTrue()));
}

constexpr auto kNatives = std::to_array<Native>({
    {"openHttpParser", openHttpParser},
    {"closeHttpParser", closeHttpParser},
    {"parseHttp", parseHttp},
});
const Registration kRegistration(kNatives);

}  // namespace
}  // namespace bulkhead::js
