#include "js-api/crypto/openssl.h"

#include <openssl/crypto.h>
#include <openssl/err.h>

#include <algorithm>

#include "js-api/realm.h"

namespace bulkhead::js::crypto {

void startOpenSsl() { OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr); }

void fail() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  throw std::runtime_error(std::string("The operation failed: ") + (reason != nullptr ? reason : "invalid input"));
}

Parameters::Parameters(v8::Isolate* isolate, Value object) {
  const auto context = isolate->GetCurrentContext();
  const auto fields = object.As<v8::Object>();
  for (const Value name : elementsOf(isolate, fields->GetOwnPropertyNames(context).ToLocalChecked())) {
    const Value value = fields->Get(context, name).ToLocalChecked();
    if (!value->IsUndefined())
      list_.push_back(convert(isolate, storage_.emplace_back(toUtf8(isolate, name)).c_str(), value));
  }
  list_.push_back(OSSL_PARAM_construct_end());
}

OSSL_PARAM Parameters::convert(v8::Isolate* isolate, const char* name, Value value) {
  const auto keep = [&](unsigned type, std::string_view bytes) {
    std::string& kept = storage_.emplace_back(bytes);
    return OSSL_PARAM{name, type, kept.data(), kept.size(), OSSL_PARAM_UNMODIFIED};
  };
  if (value->IsString()) return keep(OSSL_PARAM_UTF8_STRING, toUtf8(isolate, value));
  if (value->IsNumber()) return keep(OSSL_PARAM_INTEGER, asText(bytesOf(static_cast<int64_t>(toNumber(value)))));
  if (!value->IsBigInt()) return keep(OSSL_PARAM_OCTET_STRING, asText(contentsOf(value)));
  // Both have a large number in the machine's own order, least significant first.
  static_assert(std::endian::native == std::endian::little);
  int count = value.As<v8::BigInt>()->WordCount();
  int sign = 0;
  std::vector<uint64_t> words(count + 1);
  value.As<v8::BigInt>()->ToWordsArray(&sign, &count, words.data());
  return keep(OSSL_PARAM_UNSIGNED_INTEGER,
              {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint64_t)});
}

Bytes bytesIn(Value view) {
  const Bytes bytes = contentsOf(view);
  return bytes.empty() ? asBytes("") : bytes;
}

void returnBytes(Call call, Bytes bytes) {
  const auto buffer =
      v8::ArrayBuffer::New(call.GetIsolate(), bytes.size(), v8::BackingStoreInitializationMode::kUninitialized);
  std::ranges::copy(bytes, static_cast<uint8_t*>(buffer->Data()));
  call.GetReturnValue().Set(buffer);
}

void callGuarded(Call call, v8::FunctionCallback native) {
  startOpenSsl();
  try {
    native(call);
  } catch (const std::exception& error) {
    Realm::of(call).throwDomException("OperationError", error.what());
  }
  // TLS reads the same queue to tell its own errors apart.
  ERR_clear_error();
}

}  // namespace bulkhead::js::crypto
