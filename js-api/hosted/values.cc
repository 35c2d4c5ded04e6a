#include "js-api/hosted/values.h"

#include <fmt/format.h>

#include "ipc/clone/walk.h"
#include "js-api/clone/heap_writer.h"
#include "js-api/clone/reader.h"
#include "js-api/clone/views.h"
#include "js-api/clone/writer.h"
#include "js-api/hosted/dense_arrays.h"
#include "js-api/natives.h"
#include "js-api/node/buffer.h"

namespace bulkhead::js {
namespace {

namespace format = bulkhead::clone;
using format::EmbedderObjectFields;

constexpr size_t kFirstBuffer = 512;

HostValue blankOfSize(size_t size) {
  return {.data = decltype(HostValue::data)(static_cast<uint8_t*>(std::malloc(size))), .size = size};
}

/** Only the serializer tells whether a view tracks its buffer's length. */
uint8_t flagsOf(Realm& realm, v8::Local<v8::ArrayBufferView> view) {
  if (!view->Buffer()->IsResizableByUserJavaScript()) return 0;
  const v8::TryCatch outOfBounds(realm.isolate());
  v8::ValueSerializer serializer(realm.isolate());
  serializer.TransferArrayBuffer(0, view->Buffer());
  if (serializer.WriteValue(realm.context(), view).IsNothing()) return format::kIsOfResizable;
  const auto [data, size] = serializer.Release();
  return format::flagsOfLastView(HostValue{.data = decltype(HostValue::data)(data), .size = size}.bytes());
}

class HostWriter final : public v8::ValueSerializer::Delegate {
 public:
  HostWriter(Realm& realm, size_t maxBytes) : realm_(realm), maxBytes_(maxBytes), serializer_(realm.isolate(), this) {}

  std::optional<HostValue> writeAsV8Does(Value value) {
    serializer_.SetTreatArrayBufferViewsAsHostObjects(true);
    serializer_.WriteHeader();
    if (serializer_.WriteValue(realm_.context(), value).IsNothing()) return std::nullopt;
    return release();
  }

  std::optional<HostValue> fit(HostValue written) {
    if (written.size > maxBytes_) written.size = format::densify({written.data.get(), written.size});
    if (written.size <= maxBytes_) return written;
    refuseSize();
    return std::nullopt;
  }

 private:
  HostValue release() {
    const auto [data, size] = serializer_.Release();
    return {.data = decltype(HostValue::data)(data), .size = size};
  }

  void refuseSize() {
    realm_.isolate()->ThrowException(v8::Exception::RangeError(toJs(
        realm_.isolate(),
        fmt::format("A value for the host is larger than {} bytes; limits.valueBytes changes this limit", maxBytes_))));
  }

  void throwWithPath(std::string_view message) {
    realm_.throwDomException("DataCloneError", format::withPath(message, release().bytes()));
  }

  template <typename T>
  v8::Maybe<T> refuse(v8::Local<v8::Object> object) {
    throwWithPath(toUtf8(realm_.isolate(), object->GetConstructorName()) + " objects cannot leave a sandbox");
    return v8::Nothing<T>();
  }

  void ThrowDataCloneError(v8::Local<v8::String> message) override {
    if (isTooLarge_) return refuseSize();
    throwWithPath(toUtf8(realm_.isolate(), message));
  }

  bool HasCustomHostObject(v8::Isolate* /*isolate*/) override { return true; }

  /** V8 asks about each object that is of no kind that the standard clones. If so, `WriteHostObject` comes next. */
  v8::Maybe<bool> IsHostObject(v8::Isolate* isolate, v8::Local<v8::Object> object) override {
    const Value prototype = object->GetPrototypeV2();
    const bool isPlatformObject =
        object->InternalFieldCount() > 0 ||
        (realm_.node != nullptr &&
         object->HasPrivate(realm_.context(), realm_.platformMark.Get(isolate)).FromMaybe(false));
    if (prototype == objectPrototype(isolate) || prototype->IsNull() || sameClassResult_ == object) {
      return v8::Just(isPlatformObject);
    }
    const auto context = realm_.context();
    const auto name = v8::String::NewFromUtf8Literal(isolate, "toJSON", v8::NewStringType::kInternalized);
    Value method;
    if (!object->Get(context, name).ToLocal(&method)) return v8::Nothing<bool>();
    // An async iterable is refused here, and links.ts then finds it.
    if (!method->IsFunction())
      return isPlatformObject ? v8::Just(true) : object->Has(context, v8::Symbol::GetAsyncIterator(isolate));
    Value result;
    if (!method.As<v8::Function>()->Call(isolate, context, object, 0, nullptr).ToLocal(&result))
      return v8::Nothing<bool>();
    if (result == object) return v8::Just(isPlatformObject);
    if (result->IsObject() && !result->IsProxy() && result.As<v8::Object>()->GetPrototypeV2() == prototype) {
      sameClassResult_.Reset(isolate, result);
    }
    json_ = result;
    return v8::Just(true);
  }

  v8::Maybe<bool> WriteHostObject(v8::Isolate* /*isolate*/, v8::Local<v8::Object> object) override {
    if (object->IsArrayBufferView()) return writeView(object.As<v8::ArrayBufferView>());
    if (json_.IsEmpty() && isNodeEnvironment(object)) json_ = copyOfFields(object);
    if (json_.IsEmpty()) return refuse<bool>(object);
    clone::writeFields(serializer_, EmbedderObjectFields::json());
    return serializer_.WriteValue(realm_.context(), std::exchange(json_, {}));
  }

  /** `process.env`, whose fields V8 has to ask Node.js for. */
  static bool isNodeEnvironment(v8::Local<v8::Object> object) {
    return object->HasNamedLookupInterceptor() && object->InternalFieldCount() == 0;
  }

  Value copyOfFields(v8::Local<v8::Object> object) {
    const auto context = realm_.context();
    const auto copy = v8::Object::New(realm_.isolate());
    v8::Local<v8::Array> names;
    if (!object->GetOwnPropertyNames(context, v8::ONLY_ENUMERABLE, v8::KeyConversionMode::kConvertToString)
             .ToLocal(&names))
      return {};
    for (uint32_t i = 0; i < names->Length(); i++) {
      Value name;
      Value field;
      if (!names->Get(context, i).ToLocal(&name) || !object->Get(context, name).ToLocal(&field) ||
          copy->CreateDataProperty(context, name.As<v8::Name>(), field).IsNothing())
        return {};
    }
    return copy;
  }

  /** Only a view of all of its buffer takes that along. V8 refuses a buffer that is shared or detached. */
  v8::Maybe<bool> writeView(v8::Local<v8::ArrayBufferView> view) {
    const auto buffer = view->Buffer();
    const bool isBuffer = isNodeBuffer(realm_.isolate(), view);
    const bool isWhole = !isBuffer && view->ByteLength() == buffer->ByteLength();
    if (isWhole || buffer->IsSharedArrayBuffer() || buffer->WasDetached()) {
      clone::writeFields(serializer_, EmbedderObjectFields::wholeView(clone::viewTypeOf(view), flagsOf(realm_, view)));
      return serializer_.WriteValue(realm_.context(), buffer);
    }
    const Bytes contents = contentsOf(view);
    clone::writeFields(serializer_, EmbedderObjectFields::ownBytes(
                                        isBuffer ? format::kNodeBuffer : clone::viewTypeOf(view), contents.size()));
    serializer_.WriteRawBytes(contents.data(), contents.size());
    if (!isTooLarge_) return v8::Just(true);
    refuseSize();
    return v8::Nothing<bool>();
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
    // V8 asks for up to twice what it needs, and `densify` may yet take out the indices.
    if (const size_t needed = size / 2; !isTooLarge_ && needed > maxBytes_ + kFirstBuffer) {
      isTooLarge_ = needed - format::bytesOfIndices({static_cast<uint8_t*>(old), capacity_}) > maxBytes_ + kFirstBuffer;
    }
    if (isTooLarge_) return nullptr;
    void* grown = std::realloc(old, std::max(size, kFirstBuffer));
    if (grown != nullptr) capacity_ = *actual = std::max(size, kFirstBuffer);
    return grown;
  }

  Realm& realm_;
  size_t maxBytes_;
  size_t capacity_ = 0;
  bool isTooLarge_ = false;
  /** What a `toJSON` returned, from `IsHostObject` to `WriteHostObject`. */
  Value json_;
  /** The last result of the same class as its instance, such as a copy without secrets. It is not converted again. */
  v8::Global<v8::Value> sameClassResult_;
  v8::ValueSerializer serializer_;
};

std::optional<HostValue> writeDensely(Realm& realm, Value value, size_t maxBytes) {
  if (clone::Output plain; clone::writePlainForHost(realm, value, maxBytes, plain)) {
    HostValue written = blankOfSize(plain.size());
    plain.copyTo(written.data.get());
    return written;
  }
  if (value->IsObject() && DenseArrays::mayHelp(realm)) {
    const v8::HandleScope scope(realm.isolate());
    DenseArrays arrays(realm);
    Value standIn;
    if (!arrays.standInFor(value).ToLocal(&standIn)) return std::nullopt;
    HostWriter writer(realm, maxBytes);
    auto written = writer.writeAsV8Does(standIn);
    if (!written) return std::nullopt;
    if (!arrays.mayHaveOriginal(written->bytes())) return writer.fit(std::move(*written));
  }
  HostWriter writer(realm, maxBytes);
  auto written = writer.writeAsV8Does(value);
  return written ? writer.fit(std::move(*written)) : std::nullopt;
}

v8::Local<v8::Private> snapshotMark(v8::Isolate* isolate) {
  return v8::Private::ForApi(isolate, toJs(isolate, "snapshotForHost"));
}

/** Takes a value and a limit. Returns an object that `writeForHost` writes as the value was now. */
void snapshotForHost(Call call) {
  Realm& realm = Realm::of(call);
  const auto written = writeForHost(realm, call[0], static_cast<size_t>(toNumber(call[1])));
  if (!written) return;
  const auto snapshot = v8::ArrayBuffer::New(realm.isolate(), written->size);
  std::ranges::copy(written->bytes(), static_cast<uint8_t*>(snapshot->Data()));
  snapshot->SetPrivate(realm.context(), snapshotMark(realm.isolate()), v8::True(realm.isolate())).Check();
  call.GetReturnValue().Set(snapshot);
}

constexpr auto kNatives = std::to_array<Native>({{"snapshotForHost", snapshotForHost}});
const Registration kRegistration(kNatives);

}  // namespace

Value objectPrototype(v8::Isolate* isolate) {
  static const v8::Eternal<v8::Value> kPrototype(isolate, v8::Object::New(isolate)->GetPrototypeV2());
  return kPrototype.Get(isolate);
}

std::optional<HostValue> writeForHost(Realm& realm, Value value, size_t maxBytes) {
  if (!value->IsArrayBuffer() ||
      !value.As<v8::Object>()->HasPrivate(realm.context(), snapshotMark(realm.isolate())).FromJust()) {
    return writeDensely(realm, value, maxBytes);
  }
  const auto snapshot = value.As<v8::ArrayBuffer>();
  HostValue written = blankOfSize(snapshot->ByteLength());
  std::memcpy(written.data.get(), snapshot->Data(), written.size);
  return written;
}

v8::MaybeLocal<v8::Value> readFromHost(Realm& realm, Bytes clone) {
  if (clone.empty()) return v8::Undefined(realm.isolate());
  return clone::StructuredReader(realm).readValue(clone);
}

}  // namespace bulkhead::js
