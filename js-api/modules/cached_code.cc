#include "js-api/modules/cached_code.h"

#include <openssl/sha.h>

#include "ipc/ports/shared_memory.h"

namespace bulkhead::js {
namespace {

/** A smaller script compiles in well under a millisecond. */
constexpr int kSmallestCached = 16 * kKiB;

}  // namespace

CachedCode::CachedCode(Realm& realm, Kind kind, Value text, const v8::ScriptOrigin& origin)
    : realm_(realm), source_(text.As<v8::String>(), origin, find(kind, text.As<v8::String>())) {}

v8::ScriptCompiler::CachedData* CachedCode::find(Kind kind, v8::Local<v8::String> text) {
  if (text->Length() < kSmallestCached) return nullptr;
  {
    const v8::String::ValueView view(realm_.isolate(), text);
    const bool narrow = view.is_one_byte();
    // These need none of OpenSSL's start-up, which takes longer than the hash.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    SHA256_CTX hash;
    SHA256_Init(&hash);
    SHA256_Update(&hash, narrow ? static_cast<const void*>(view.data8()) : view.data16(),
                  size_t{view.length()} * (narrow ? 1 : 2));
    SHA256_Final(key_.data(), &hash);
#pragma GCC diagnostic pop
    key_.back() = (2 * std::to_underlying(kind)) + (narrow ? 1 : 0);
  }
  ipc::Link& link = realm_.surroundings().link();
  auto request = link.supervisor().findCompiledRequest(ipc::sizeHint());
  request.setKey(ipc::toWire(key_));
  const auto answer = link.call(kj::mv(request));
  wanted_ = answer.getWanted();
  if (!answer.hasCode()) return nullptr;
  try {
    found_ = realm_.surroundings().sharedMemory().adopt(answer.getCode());
    return new v8::ScriptCompiler::CachedData(found_->bytes().data(), static_cast<int>(found_->size()));
  } catch (const std::runtime_error&) {
    return nullptr;
  }
}

v8::ScriptCompiler::CompileOptions CachedCode::options() const {
  return source_.GetCachedData() != nullptr ? v8::ScriptCompiler::kConsumeCodeCache
                                            : v8::ScriptCompiler::kNoCompileOptions;
}

void CachedCode::leave(Realm& realm, const Key& key, v8::ScriptCompiler::CachedData* serialized) {
  const std::unique_ptr<v8::ScriptCompiler::CachedData> code(serialized);
  if (!code) return;
  ipc::Link& link = realm.surroundings().link();
  try {
    const Bytes bytes(code->data, code->length);
    const auto memory = realm.surroundings().sharedMemory().allocate(bytes.size(), bytes);
    auto request = link.supervisor().keepCompiledRequest(ipc::sizeHint());
    request.setKey(ipc::toWire(key));
    request.setCode(memory->id());
    link.tell(kj::mv(request));
    link.flush();
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the others compile for themselves.
  }
}

}  // namespace bulkhead::js
