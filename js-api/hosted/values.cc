#include "js-api/hosted/values.h"

#include <fmt/format.h>

#include "js-api/clone/reader.h"

namespace bulkhead::js {
namespace {

constexpr size_t kFirstBuffer = 512;

class HostWriter final : public v8::ValueSerializer::Delegate {
 public:
  HostWriter(Realm& realm, size_t maxBytes) : realm_(realm), maxBytes_(maxBytes) {}

  std::optional<HostValue> write(Value value) {
    v8::ValueSerializer serializer(realm_.isolate(), this);
    serializer.WriteHeader();
    if (serializer.WriteValue(realm_.context(), value).IsNothing()) return std::nullopt;
    const auto [data, size] = serializer.Release();
    HostValue written{.data = decltype(HostValue::data)(data), .size = size};
    if (size <= maxBytes_) return written;
    refuseSize();
    return std::nullopt;
  }

 private:
  void refuseSize() {
    realm_.isolate()->ThrowException(v8::Exception::RangeError(toJs(
        realm_.isolate(),
        fmt::format("A value for the host is larger than {} bytes; limits.valueBytes changes this limit", maxBytes_))));
  }

  template <typename T>
  v8::Maybe<T> refuse(v8::Local<v8::Object> object) {
    const std::string kind = toUtf8(realm_.isolate(), object->GetConstructorName());
    realm_.throwDomException("DataCloneError", kind + " objects cannot leave a sandbox");
    return v8::Nothing<T>();
  }

  void ThrowDataCloneError(v8::Local<v8::String> message) override {
    if (isTooLarge_) return refuseSize();
    realm_.throwDomException("DataCloneError", toUtf8(realm_.isolate(), message));
  }

  v8::Maybe<bool> WriteHostObject(v8::Isolate* /*isolate*/, v8::Local<v8::Object> object) override {
    return refuse<bool>(object);
  }

  v8::Maybe<uint32_t> GetSharedArrayBufferId(v8::Isolate* /*isolate*/,
                                             v8::Local<v8::SharedArrayBuffer> buffer) override {
    return refuse<uint32_t>(buffer);
  }

  v8::Maybe<uint32_t> GetWasmModuleTransferId(v8::Isolate* /*isolate*/,
                                              v8::Local<v8::WasmModuleObject> module) override {
    return refuse<uint32_t>(module);
  }

  void* ReallocateBufferMemory(void* old, size_t size, size_t* actual) override {
    // V8 asks for up to twice what it needs.
    isTooLarge_ = isTooLarge_ || size / 2 > maxBytes_ + kFirstBuffer;
    *actual = std::max(size, kFirstBuffer);
    return isTooLarge_ ? nullptr : std::realloc(old, *actual);
  }

  Realm& realm_;
  size_t maxBytes_;
  bool isTooLarge_ = false;
};

}  // namespace

std::optional<HostValue> writeForHost(Realm& realm, Value value, size_t maxBytes) {
  return HostWriter(realm, maxBytes).write(value);
}

v8::MaybeLocal<v8::Value> readFromHost(Realm& realm, Bytes clone) {
  if (clone.empty()) return v8::Undefined(realm.isolate());
  return clone::Reader(realm).readValue(clone);
}

}  // namespace bulkhead::js
