#include "js-api/clone/views.h"

#include <algorithm>
#include <array>

namespace bulkhead::js::clone {
namespace {

using bulkhead::clone::kViewTypes;

struct ViewClass {
  bool (v8::Value::*isInstance)() const;
  Value (*make)(v8::Local<v8::ArrayBuffer> buffer, size_t offset, size_t length);
};

template <typename View>
Value make(v8::Local<v8::ArrayBuffer> buffer, size_t offset, size_t length) {
  return View::New(buffer, offset, length);
}

/** In the order of `kViewTypes`. */
constexpr std::array<ViewClass, kViewTypes.size()> kViewClasses{{
    {&v8::Value::IsInt8Array, make<v8::Int8Array>},
    {&v8::Value::IsUint8Array, make<v8::Uint8Array>},
    {&v8::Value::IsUint8ClampedArray, make<v8::Uint8ClampedArray>},
    {&v8::Value::IsInt16Array, make<v8::Int16Array>},
    {&v8::Value::IsUint16Array, make<v8::Uint16Array>},
    {&v8::Value::IsInt32Array, make<v8::Int32Array>},
    {&v8::Value::IsUint32Array, make<v8::Uint32Array>},
    {&v8::Value::IsFloat32Array, make<v8::Float32Array>},
    {&v8::Value::IsFloat64Array, make<v8::Float64Array>},
    {&v8::Value::IsBigInt64Array, make<v8::BigInt64Array>},
    {&v8::Value::IsBigUint64Array, make<v8::BigUint64Array>},
    {&v8::Value::IsDataView, make<v8::DataView>},
    {&v8::Value::IsFloat16Array, make<v8::Float16Array>},
}};

}  // namespace

const bulkhead::clone::ViewType& viewTypeOf(v8::Local<v8::ArrayBufferView> view) {
  const auto* found =
      std::ranges::find_if(kViewClasses, [&](const ViewClass& it) { return ((*view)->*it.isInstance)(); });
  return kViewTypes.at(found - kViewClasses.begin());
}

Value makeView(v8::Local<v8::ArrayBuffer> buffer, const bulkhead::clone::BufferView& view) {
  return kViewClasses.at(view.type - kViewTypes.data())
      .make(buffer, view.byteOffset, view.byteLength / view.type->elementBytes);
}

}  // namespace bulkhead::js::clone
