// Public and private keys of any type, and what is done with them. openssl.ts describes each function.
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/x509.h>

#include "js-api/attached.h"
#include "js-api/crypto/openssl.h"
#include "js-api/natives.h"
#include "js-api/realm.h"

namespace bulkhead::js::crypto {
namespace {

using Key = Owned<EVP_PKEY, EVP_PKEY_free>;

/** About what OpenSSL holds for a key. It is charged, so that dead keys are collected before the tab meets its limit.
 */
constexpr size_t kKeyBytes = 4 * kKiB;

struct Refund {
  void operator()(Surroundings* surroundings) const { surroundings->refund(kKeyBytes); }
};

struct HeldKey {
  Key key;
  std::unique_ptr<Surroundings, Refund> charge;
};

/** Gives the key to the handle that is the first argument. */
void hold(Call call, Key key) {
  Surroundings& surroundings = Realm::of(call).surroundings();
  surroundings.charge(kKeyBytes);
  Attached<HeldKey>::attach(call.GetIsolate(), call[0],
                            {std::move(key), std::unique_ptr<Surroundings, Refund>(&surroundings)});
}

EVP_PKEY* keyOf(Value handle) { return Attached<HeldKey>::of(handle).key.get(); }

auto contextFor(EVP_PKEY* key) { return own<EVP_PKEY_CTX_free>(EVP_PKEY_CTX_new_from_pkey(nullptr, key, nullptr)); }

auto contextFor(const std::string& type) {
  return own<EVP_PKEY_CTX_free>(EVP_PKEY_CTX_new_from_name(nullptr, type.c_str(), nullptr));
}

/** For the functions that tell the size of their output when they are given no room for it. */
template <typename Write>
Data collect(Write write) {
  size_t size = 0;
  check(write(nullptr, &size));
  Data output(size);
  check(write(output.data(), &size));
  output.resize(size);
  return output;
}

template <typename T>
Data toDer(int (*encode)(const T*, uint8_t**), const T* object) {
  const int size = encode(object, nullptr);
  check(size);
  Data der(size);
  uint8_t* next = der.data();
  check(encode(object, &next));
  return der;
}

template <auto Free, typename T>
Owned<T, Free> fromDer(T* (*decode)(T**, const uint8_t**, long), Bytes der) {
  const uint8_t* next = der.data();
  auto object = own<Free>(decode(nullptr, &next, static_cast<long>(der.size())));
  if (next != der.data() + der.size()) throw std::runtime_error("There is more after the end of the key");
  return object;
}

void generateKey(Call call) {
  const auto context = contextFor(toUtf8(call.GetIsolate(), call[1]));
  check(EVP_PKEY_keygen_init(context.get()));
  check(EVP_PKEY_CTX_set_params(context.get(), Parameters(call.GetIsolate(), call[2]).get()));
  EVP_PKEY* key = nullptr;
  check(EVP_PKEY_generate(context.get(), &key));
  hold(call, Key(key));
}

void buildKey(Call call) {
  const bool isPrivate = call[3]->IsTrue();
  const auto context = contextFor(toUtf8(call.GetIsolate(), call[1]));
  check(EVP_PKEY_fromdata_init(context.get()));
  EVP_PKEY* key = nullptr;
  check(EVP_PKEY_fromdata(context.get(), &key, isPrivate ? EVP_PKEY_KEYPAIR : EVP_PKEY_PUBLIC_KEY,
                          Parameters(call.GetIsolate(), call[2]).get()));
  hold(call, Key(key));
}

void decodeKey(Call call) {
  const Bytes der = bytesIn(call[1]);
  Key key =
      call[2]->IsTrue()
          ? own<EVP_PKEY_free>(EVP_PKCS82PKEY(fromDer<PKCS8_PRIV_KEY_INFO_free>(d2i_PKCS8_PRIV_KEY_INFO, der).get()))
          : fromDer<EVP_PKEY_free>(d2i_PUBKEY, der);
  const char* type = EVP_PKEY_get0_type_name(key.get());
  call.GetReturnValue().Set(toJs(call.GetIsolate(), type != nullptr ? type : "unknown"));
  hold(call, std::move(key));
}

void encodeKey(Call call) {
  const EVP_PKEY* key = keyOf(call[0]);
  if (!call[1]->IsTrue()) return returnBytes(call, toDer(i2d_PUBKEY, key));
  returnBytes(call, toDer(i2d_PKCS8_PRIV_KEY_INFO, own<PKCS8_PRIV_KEY_INFO_free>(EVP_PKEY2PKCS8(key)).get()));
}

void checkKey(Call call) {
  check((call[1]->IsTrue() ? EVP_PKEY_check : EVP_PKEY_public_check_quick)(contextFor(keyOf(call[0])).get()));
}

void keyNumber(Call call) {
  BIGNUM* found = nullptr;
  EVP_PKEY_get_bn_param(keyOf(call[0]), toUtf8(call.GetIsolate(), call[1]).c_str(), &found);
  const auto number = own<BN_clear_free>(found);
  Data bytes(std::max<size_t>(BN_num_bytes(found), toIndex(call[2])));
  BN_bn2binpad(found, bytes.data(), static_cast<int>(bytes.size()));
  returnBytes(call, bytes);
}

void keyBytes(Call call) {
  const std::string name = toUtf8(call.GetIsolate(), call[1]);
  returnBytes(call, collect([&](uint8_t* output, size_t* size) {
                return EVP_PKEY_get_octet_string_param(keyOf(call[0]), name.c_str(), output, *size, size);
              }));
}

void keyCurve(Call call) {
  std::array<char, 64> name{};
  check(EVP_PKEY_get_group_name(keyOf(call[0]), name.data(), name.size(), nullptr));
  const char* nist = EC_curve_nid2nist(OBJ_sn2nid(name.data()));
  call.GetReturnValue().Set(toJs(call.GetIsolate(), nist != nullptr ? nist : name.data()));
}

/** OpenSSL has an ECDSA signature in DER. The web has its two numbers side by side, each of this size. */
int ecdsaNumberSize(const EVP_PKEY* key) {
  return EVP_PKEY_is_a(key, "EC") != 0 ? (EVP_PKEY_get_bits(key) + 7) / 8 : 0;
}

Data ecdsaFromDer(Bytes der, int size) {
  const auto signature = fromDer<ECDSA_SIG_free>(d2i_ECDSA_SIG, der);
  Data numbers(2 * size);
  BN_bn2binpad(ECDSA_SIG_get0_r(signature.get()), numbers.data(), size);
  BN_bn2binpad(ECDSA_SIG_get0_s(signature.get()), numbers.data() + size, size);
  return numbers;
}

Data ecdsaToDer(Bytes numbers, int size) {
  const auto signature = own<ECDSA_SIG_free>(ECDSA_SIG_new());
  check(ECDSA_SIG_set0(signature.get(), BN_bin2bn(numbers.data(), size, nullptr),
                       BN_bin2bn(numbers.data() + size, size, nullptr)));
  return toDer(i2d_ECDSA_SIG, signature.get());
}

/** From the first three arguments: the key, the digest if it takes one, and the parameters. */
auto startSignature(Call call, decltype(EVP_DigestSignInit_ex) start) {
  auto context = own<EVP_MD_CTX_free>(EVP_MD_CTX_new());
  const std::string digest = toUtf8(call.GetIsolate(), call[1]);
  EVP_PKEY_CTX* keyContext = nullptr;
  check(start(context.get(), &keyContext, digest.empty() ? nullptr : digest.c_str(), nullptr, nullptr, keyOf(call[0]),
              nullptr));
  check(EVP_PKEY_CTX_set_params(keyContext, Parameters(call.GetIsolate(), call[2]).get()));
  return context;
}

void signWithKey(Call call) {
  const auto context = startSignature(call, EVP_DigestSignInit_ex);
  const Bytes data = bytesIn(call[3]);
  const Data signature = collect([&](uint8_t* output, size_t* size) {
    return EVP_DigestSign(context.get(), output, size, data.data(), data.size());
  });
  const int size = ecdsaNumberSize(keyOf(call[0]));
  returnBytes(call, size > 0 ? ecdsaFromDer(signature, size) : signature);
}

void verifyWithKey(Call call) {
  const auto context = startSignature(call, EVP_DigestVerifyInit_ex);
  const Bytes data = bytesIn(call[3]);
  Bytes signature = bytesIn(call[4]);
  Data der;
  if (const int size = ecdsaNumberSize(keyOf(call[0]))) {
    if (std::ssize(signature) != 2 * size) return call.GetReturnValue().Set(false);
    signature = der = ecdsaToDer(signature, size);
  }
  call.GetReturnValue().Set(
      EVP_DigestVerify(context.get(), signature.data(), signature.size(), data.data(), data.size()) == 1);
}

template <auto Start, auto Run>
void transformWithKey(Call call) {
  const auto context = contextFor(keyOf(call[0]));
  check(Start(context.get(), Parameters(call.GetIsolate(), call[1]).get()));
  const Bytes data = bytesIn(call[2]);
  returnBytes(call, collect([&](uint8_t* output, size_t* size) {
                return Run(context.get(), output, size, data.data(), data.size());
              }));
}

void agreeOnSecret(Call call) {
  const auto context = contextFor(keyOf(call[0]));
  check(EVP_PKEY_derive_init(context.get()));
  // The peer's key was checked when it was imported.
  check(EVP_PKEY_derive_set_peer_ex(context.get(), keyOf(call[1]), 0));
  returnBytes(call,
              collect([&](uint8_t* output, size_t* size) { return EVP_PKEY_derive(context.get(), output, size); }));
}

constexpr auto kNatives = std::to_array<Native>({
    {"generateKey", guarded<generateKey>},
    {"buildKey", guarded<buildKey>},
    {"decodeKey", guarded<decodeKey>},
    {"encodeKey", guarded<encodeKey>},
    {"checkKey", guarded<checkKey>},
    {"keyNumber", guarded<keyNumber>},
    {"keyBytes", guarded<keyBytes>},
    {"keyCurve", guarded<keyCurve>},
    {"signWithKey", guarded<signWithKey>},
    {"verifyWithKey", guarded<verifyWithKey>},
    {"encryptWithKey", guarded<transformWithKey<EVP_PKEY_encrypt_init_ex, EVP_PKEY_encrypt>>},
    {"decryptWithKey", guarded<transformWithKey<EVP_PKEY_decrypt_init_ex, EVP_PKEY_decrypt>>},
    {"agreeOnSecret", guarded<agreeOnSecret>},
});
const Registration kRegistration(kNatives);

}  // namespace

}  // namespace bulkhead::js::crypto
