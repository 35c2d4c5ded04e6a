#pragma once

#include <cstdlib>
#include <memory>
#include <optional>

#include "js-api/realm.h"

// The values that pass between a sandbox and its host: V8's clones, with nothing that only a context could revive.
// Views and instances with `toJSON` have forms of their own: `EmbedderObject` in ipc/clone/format.h.
namespace bulkhead::js {

struct HostValue {
  struct Free {
    void operator()(uint8_t* data) const { std::free(data); }
  };

  Bytes bytes() const { return {data.get(), size}; }

  std::unique_ptr<uint8_t, Free> data;
  size_t size = 0;
};

Value objectPrototype(v8::Isolate* isolate);

/** Runs the value's getters and `toJSON` methods. Nothing is returned if it has thrown. */
std::optional<HostValue> writeForHost(Realm& realm, Value value, size_t maxBytes);

/** Undefined for no bytes. */
v8::MaybeLocal<v8::Value> readFromHost(Realm& realm, Bytes clone);

}  // namespace bulkhead::js
