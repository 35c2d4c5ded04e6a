#include "js-api/natives.h"
#include "js-api/realm.h"

// Printing, and what `inspect` can learn only from the engine.
namespace bulkhead::js {
namespace {

void print(Call call) {
  const auto stream = static_cast<ipc::Stream>(toIndex(call[0]));
  const std::string encoded = call[1]->IsString() ? toUtf8(call.GetIsolate(), call[1]) : "";
  const std::string_view text = call[1]->IsString() ? encoded : asText(contentsOf(call[1]));
  Realm::of(call).embedding().print(stream, call[2]->IsString() ? toUtf8(call.GetIsolate(), call[2]) : "", text);
}

void promiseDetails(Call call) {
  if (!call[0]->IsPromise()) return;
  v8::Isolate* isolate = call.GetIsolate();
  const auto promise = call[0].As<v8::Promise>();
  const bool pending = promise->State() == v8::Promise::kPending;
  call.GetReturnValue().Set(toJsArray(isolate, {v8::Integer::New(isolate, promise->State()),
                                                pending ? Value(v8::Undefined(isolate)) : promise->Result()}));
}

void proxyDetails(Call call) {
  if (!call[0]->IsProxy()) return;
  const auto proxy = call[0].As<v8::Proxy>();
  call.GetReturnValue().Set(toJsArray(call.GetIsolate(), {proxy->GetTarget(), proxy->GetHandler()}));
}

void previewEntries(Call call) {
  bool isKeyValue = false;
  v8::Local<v8::Array> entries;
  if (!call[0].As<v8::Object>()->PreviewEntries(&isKeyValue).ToLocal(&entries)) return;
  call.GetReturnValue().Set(toJsArray(call.GetIsolate(), {entries, v8::Boolean::New(call.GetIsolate(), isKeyValue)}));
}

void constructorName(Call call) { call.GetReturnValue().Set(call[0].As<v8::Object>()->GetConstructorName()); }

void nonIndexKeys(Call call) {
  const auto filter = call[1]->IsTrue() ? v8::ONLY_ENUMERABLE : v8::ALL_PROPERTIES;
  v8::Local<v8::Array> keys;
  if (call[0]
          .As<v8::Object>()
          ->GetPropertyNames(Realm::of(call).context(), v8::KeyCollectionMode::kOwnOnly, filter,
                             v8::IndexFilter::kSkipIndices)
          .ToLocal(&keys)) {
    call.GetReturnValue().Set(keys);
  }
}

template <bool (v8::Value::*Test)() const>
void is(Call call) {
  call.GetReturnValue().Set(((*call[0])->*Test)());
}

constexpr auto kNatives = std::to_array<Native>({
    {"print", print},
    {"promiseDetails", promiseDetails},
    {"proxyDetails", proxyDetails},
    {"previewEntries", previewEntries},
    {"constructorName", constructorName},
    {"nonIndexKeys", nonIndexKeys},
    {"isArgumentsObject", is<&v8::Value::IsArgumentsObject>},
    {"isArrayBuffer", is<&v8::Value::IsArrayBuffer>},
    {"isAsyncFunction", is<&v8::Value::IsAsyncFunction>},
    {"isBigIntObject", is<&v8::Value::IsBigIntObject>},
    {"isBooleanObject", is<&v8::Value::IsBooleanObject>},
    {"isDataView", is<&v8::Value::IsDataView>},
    {"isDate", is<&v8::Value::IsDate>},
    {"isExternal", is<&v8::Value::IsExternal>},
    {"isGeneratorFunction", is<&v8::Value::IsGeneratorFunction>},
    {"isMap", is<&v8::Value::IsMap>},
    {"isMapIterator", is<&v8::Value::IsMapIterator>},
    {"isModuleNamespaceObject", is<&v8::Value::IsModuleNamespaceObject>},
    {"isNativeError", is<&v8::Value::IsNativeError>},
    {"isNumberObject", is<&v8::Value::IsNumberObject>},
    {"isPromise", is<&v8::Value::IsPromise>},
    {"isRegExp", is<&v8::Value::IsRegExp>},
    {"isSet", is<&v8::Value::IsSet>},
    {"isSetIterator", is<&v8::Value::IsSetIterator>},
    {"isSharedArrayBuffer", is<&v8::Value::IsSharedArrayBuffer>},
    {"isStringObject", is<&v8::Value::IsStringObject>},
    {"isSymbolObject", is<&v8::Value::IsSymbolObject>},
    {"isTypedArray", is<&v8::Value::IsTypedArray>},
    {"isWeakMap", is<&v8::Value::IsWeakMap>},
    {"isWeakSet", is<&v8::Value::IsWeakSet>},
});
const Registration kRegistration(kNatives);

}  // namespace

}  // namespace bulkhead::js
