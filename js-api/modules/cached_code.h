#pragma once

#include <functional>
#include <memory>

#include "js-api/realm.h"

namespace bulkhead::js {

/** One compilation, which for a large script reuses the work of the tab's other contexts. */
class CachedCode {
 public:
  enum class Kind : uint8_t { kModule, kFunction, kScript };

  CachedCode(Realm& realm, Kind kind, Value text, const v8::ScriptOrigin& origin);

  v8::ScriptCompiler::Source* source() { return &source_; }
  v8::ScriptCompiler::CompileOptions options() const;

  /** After a successful compilation. `serialize` is called only if the tab wants the code. */
  void offer(const std::function<v8::ScriptCompiler::CachedData*()>& serialize);

 private:
  v8::ScriptCompiler::CachedData* find(Kind kind, v8::Local<v8::String> text);

  Realm& realm_;
  std::array<uint8_t, 33> key_{};
  bool wanted_ = false;
  Buffers::Memory found_;
  v8::ScriptCompiler::Source source_;
};

}  // namespace bulkhead::js
