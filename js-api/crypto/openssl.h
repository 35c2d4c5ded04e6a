#pragma once

#include <openssl/params.h>

#include <deque>
#include <memory>
#include <stdexcept>
#include <vector>

#include "js-api/binding.h"

namespace bulkhead::js::crypto {

using Data = std::vector<uint8_t>;

/** Comes before any other use of OpenSSL, and after the fork, so that contexts share no random state. */
void startOpenSsl();

/** Throws OpenSSL's reason for its last failure. */
[[noreturn]] void fail();

inline void check(int result) {
  if (result <= 0) fail();
}

template <auto Free>
struct Freer {
  void operator()(auto* object) const { Free(object); }
};

template <typename T, auto Free>
using Owned = std::unique_ptr<T, Freer<Free>>;

/** Takes what a function of OpenSSL's has made, or throws why it has not. */
template <auto Free, typename T>
Owned<T, Free> own(T* object) {
  if (object == nullptr) fail();
  return Owned<T, Free>(object);
}

/** A `Parameters` of openssl.ts, in OpenSSL's form. */
class Parameters {
 public:
  Parameters(v8::Isolate* isolate, Value object);
  OSSL_PARAM* get() { return list_.data(); }

 private:
  OSSL_PARAM convert(v8::Isolate* isolate, const char* name, Value value);

  /** The names and values that `list_` points to. */
  std::deque<std::string> storage_;
  std::vector<OSSL_PARAM> list_;
};

/** As `contentsOf`, but never null, which OpenSSL takes for "not given". */
Bytes bytesIn(Value view);

/** As an ArrayBuffer. */
void returnBytes(Call call, Bytes bytes);

void callGuarded(Call call, v8::FunctionCallback native);

/** A native that uses OpenSSL. Its exceptions reach the script as an OperationError. */
template <v8::FunctionCallback Function>
void guarded(Call call) {
  callGuarded(call, Function);
}

}  // namespace bulkhead::js::crypto
