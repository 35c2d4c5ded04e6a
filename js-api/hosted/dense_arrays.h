#pragma once

#include "js-api/realm.h"

namespace bulkhead::js {

/**
 * V8 writes an array that has ever had a hole, such as one from `flat` or `new Array(n)`, by way of a list of its keys.
 * That takes several times the array's memory. This makes a stand-in for a value, with a dense copy of each such array
 * that is large, full and near the top. Small objects and arrays on the way to one are copied too.
 */
class DenseArrays {
 public:
  explicit DenseArrays(Realm& realm) : realm_(realm) {}

  /** False if the heap has no array whose keys would matter, which spares most calls the search for one. */
  static bool mayHelp(Realm& realm);

  /** The value itself if there is nothing to gain. Empty if a getter of an element has thrown. */
  v8::MaybeLocal<v8::Value> standInFor(Value value, int depth = 0);

  /** Whether the stand-in's clone may hold an original too, so that what was one array would arrive as two. */
  bool mayHaveOriginal(Bytes clone) const;

 private:
  v8::MaybeLocal<v8::Value> copyElements(v8::Local<v8::Array> array);
  v8::MaybeLocal<v8::Value> copyFields(v8::Local<v8::Object> object, int depth);

  Realm& realm_;
  size_t fieldsSeen_ = 0;
  /** Each original with its copy, so that what is shared stays so. */
  std::vector<std::pair<Value, Value>> copies_;
  std::vector<uint32_t> lengths_;
};

}  // namespace bulkhead::js
