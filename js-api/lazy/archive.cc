#include "js-api/lazy/archive.h"

#include <cstring>

#include "js-api/natives.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

/** Loading compiled code takes time too, so a large bundle's functions are compiled when they are called. */
constexpr size_t kLargestEagerBundle = 128 * kKiB;

/** A bundle is three fields: its name, source and code. Each is a length, then bytes, padded to words. */
void appendField(std::string& archive, std::string_view field) {
  const uint64_t length = field.size();
  archive.append(asText(bytesOf(length))).append(field).resize(roundUp(archive.size(), 8));
}

std::string_view takeField(Bytes& archive) {
  uint64_t length = 0;
  std::memcpy(&length, archive.data(), sizeof length);
  return asText(std::exchange(archive, archive.subspan(8 + roundUp(length, 8))).subspan(8, length));
}

/** Lets all contexts share the text. */
class StaticText final : public v8::String::ExternalOneByteStringResource {
 public:
  explicit StaticText(std::string_view text) : text_(text) {}
  const char* data() const override { return text_.data(); }
  size_t length() const override { return text_.size(); }

 private:
  std::string_view text_;
};

v8::MaybeLocal<v8::Function> compile(v8::Isolate* isolate, v8::ScriptCompiler::Source& source,
                                     v8::ScriptCompiler::CompileOptions options) {
  std::array parameters{toJs(isolate, "module"), toJs(isolate, "require")};
  return v8::ScriptCompiler::CompileFunction(isolate->GetCurrentContext(), &source, parameters.size(),
                                             parameters.data(), 0, nullptr, options);
}

void compileForScript(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  v8::Local<v8::Function> function;
  if (compileBundle(isolate, Realm::of(call).bundles, toUtf8(isolate, call[0]), call[1]).ToLocal(&function)) {
    call.GetReturnValue().Set(function);
  }
}

constexpr auto kNatives = std::to_array<Native>({{"compileBundle", compileForScript}});
const Registration kRegistration(kNatives);

}  // namespace

v8::MaybeLocal<v8::Function> compileBundle(v8::Isolate* isolate, Bytes archive, std::string_view wanted, Value url) {
  while (!archive.empty()) {
    const std::string_view name = takeField(archive);
    const std::string_view text = takeField(archive);
    const Bytes code = asBytes(takeField(archive));
    if (name != wanted) continue;
    v8::ScriptCompiler::Source source(v8::String::NewExternalOneByte(isolate, new StaticText(text)).ToLocalChecked(),
                                      v8::ScriptOrigin(url),
                                      new v8::ScriptCompiler::CachedData(code.data(), static_cast<int>(code.size())));
    return compile(isolate, source, v8::ScriptCompiler::kConsumeCodeCache);
  }
  isolate->ThrowError(toJs(isolate, "the runtime has no bundle named " + std::string(wanted)));
  return {};
}

bool appendBundle(v8::Isolate* isolate, std::string& archive, std::string_view name, std::string_view source) {
  v8::ScriptCompiler::Source input(toJs(isolate, source), v8::ScriptOrigin(toJs(isolate, name)));
  const bool eager = source.size() <= kLargestEagerBundle;
  v8::Local<v8::Function> function;
  if (!compile(isolate, input, eager ? v8::ScriptCompiler::kEagerCompile : v8::ScriptCompiler::kNoCompileOptions)
           .ToLocal(&function)) {
    return false;
  }
  const std::unique_ptr<v8::ScriptCompiler::CachedData> code(v8::ScriptCompiler::CreateCodeCacheForFunction(function));
  for (const std::string_view field : {name, source, asText({code->data, static_cast<size_t>(code->length)})}) {
    appendField(archive, field);
  }
  return true;
}

}  // namespace bulkhead::js
