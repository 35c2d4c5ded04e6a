#include "js-api/hosted/dense_arrays.h"

#include <v8-json.h>

#include "ipc/clone/walk.h"
#include "js-api/hosted/values.h"
#include "js-api/libnode/v8_internals.h"

namespace bulkhead::js {
namespace {

constexpr uint32_t kLargeArray = 50'000;
constexpr size_t kWorthSearching = 2 * kMiB;
/** Enough for a field of a field of a host call's argument. */
constexpr int kDeepest = 3;
constexpr size_t kMostFields = 64;

bool isPlainObject(v8::Isolate* isolate, Value value) {
  if (!value->IsObject() || value->IsProxy()) return false;
  const auto object = value.As<v8::Object>();
  return object->InternalFieldCount() == 0 && object->GetPrototypeV2() == objectPrototype(isolate);
}

v8::MaybeLocal<v8::Array> keysOf(Realm& realm, v8::Local<v8::Object> object, v8::IndexFilter indices) {
  return object->GetPropertyNames(realm.context(), v8::KeyCollectionMode::kOwnOnly,
                                  static_cast<v8::PropertyFilter>(v8::ONLY_ENUMERABLE | v8::SKIP_SYMBOLS), indices,
                                  v8::KeyConversionMode::kConvertToString);
}

}  // namespace

bool DenseArrays::mayHelp(Realm& realm) {
  // Asking V8 would add a tenth to a quick call, and no large object comes without a change in this figure.
  static int64_t askedAt = 0;
  static bool answer = false;
  const int64_t allocated = realm.surroundings().vitals().allocatedBytes;
  if (std::cmp_less(allocated, kWorthSearching)) return false;
  if (std::exchange(askedAt, allocated) != allocated)
    answer = libnode::bytesOfLargeObjects(realm.isolate()) >= kWorthSearching;
  return answer;
}

v8::MaybeLocal<v8::Value> DenseArrays::standInFor(Value value, int depth) {
  for (const auto& [original, copy] : copies_) {
    if (original == value) return copy;
  }
  if (value->IsArray()) {
    const auto array = value.As<v8::Array>();
    if (array->Length() >= kLargeArray) return copyElements(array);
    if (array->Length() > kMostFields) return value;
  } else if (!isPlainObject(realm_.isolate(), value)) {
    return value;
  }
  return depth < kDeepest && fieldsSeen_ < kMostFields ? copyFields(value.As<v8::Object>(), depth) : value;
}

v8::MaybeLocal<v8::Value> DenseArrays::copyElements(v8::Local<v8::Array> array) {
  v8::Isolate* isolate = realm_.isolate();
  const auto context = realm_.context();
  if (libnode::isDense(context, array)) return array;
  v8::Local<v8::Array> names;
  if (!keysOf(realm_, array, v8::IndexFilter::kSkipIndices).ToLocal(&names)) return {};
  if (names->Length() > 0) return array;

  // `Array::New` would make one that may have holes.
  const auto copy = v8::JSON::Parse(context, toJs(isolate, "[]")).ToLocalChecked().As<v8::Array>();
  for (uint32_t i = 0, length = array->Length(); i < length; i++) {
    const v8::HandleScope scope(isolate);
    if (!array->HasRealIndexedProperty(context, i).FromMaybe(false)) return array;
    Value element;
    if (!array->Get(context, i).ToLocal(&element) || copy->CreateDataProperty(context, i, element).IsNothing())
      return {};
  }
  copies_.emplace_back(array, copy);
  lengths_.push_back(copy->Length());
  return copy;
}

v8::MaybeLocal<v8::Value> DenseArrays::copyFields(v8::Local<v8::Object> object, int depth) {
  v8::Isolate* isolate = realm_.isolate();
  const auto context = realm_.context();
  v8::Local<v8::Array> names;
  if (!keysOf(realm_, object, v8::IndexFilter::kIncludeIndices).ToLocal(&names)) return {};
  fieldsSeen_ += names->Length();
  if (names->Length() > kMostFields) return object;

  const v8::LocalVector<v8::Value> keys = elementsOf(isolate, names);
  // The serializer is to run the getters, once and in its own order.
  const auto hasGetter = [&](Value key) {
    return object->HasRealNamedCallbackProperty(context, key.As<v8::Name>()).FromMaybe(true);
  };
  if (std::ranges::any_of(keys, hasGetter)) return object;
  v8::LocalVector<v8::Value> fields(isolate, keys.size());
  bool hasChanged = false;
  for (size_t i = 0; i < keys.size(); i++) {
    Value field;
    if (!object->Get(context, keys[i]).ToLocal(&field) || !standInFor(field, depth + 1).ToLocal(&fields[i])) return {};
    hasChanged = hasChanged || fields[i] != field;
  }
  if (!hasChanged) return object;

  const v8::Local<v8::Object> copy =
      object->IsArray() ? v8::Array::New(isolate, static_cast<int>(object.As<v8::Array>()->Length())).As<v8::Object>()
                        : v8::Object::New(isolate);
  for (size_t i = 0; i < keys.size(); i++) {
    if (copy->CreateDataProperty(context, keys[i].As<v8::Name>(), fields[i]).IsNothing()) return {};
  }
  copies_.emplace_back(object, copy);
  return copy;
}

bool DenseArrays::mayHaveOriginal(Bytes clone) const {
  return std::ranges::any_of(lengths_, [&](uint32_t length) { return bulkhead::clone::hasSparseArray(clone, length); });
}

}  // namespace bulkhead::js
