#pragma once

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

  /**
   * After a successful compilation. If the tab wants the code, it gets it now, and again after this task, with the
   * functions that have been compiled as the script ran.
   */
  template <typename Compiled>
  void offer(v8::Local<Compiled> compiled, v8::ScriptCompiler::CachedData* (*serialize)(v8::Local<Compiled>)) {
    if (!wanted_) return;
    leave(realm_, key_, serialize(compiled));
    realm_.io.post(Io::Phase::kPoll,
                   [&realm = realm_, key = key_, kept = v8::Global<Compiled>(realm_.isolate(), compiled), serialize] {
                     leave(realm, key, serialize(kept.Get(realm.isolate())));
                   });
  }

 private:
  using Key = std::array<uint8_t, 33>;

  /** Takes `serialized`, which may be null. */
  static void leave(Realm& realm, const Key& key, v8::ScriptCompiler::CachedData* serialized);
  v8::ScriptCompiler::CachedData* find(Kind kind, v8::Local<v8::String> text);

  Realm& realm_;
  Key key_{};
  bool wanted_ = false;
  Buffers::Memory found_;
  v8::ScriptCompiler::Source source_;
};

}  // namespace bulkhead::js
