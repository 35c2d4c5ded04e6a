// Digests, and what is done with a secret key. openssl.ts describes each function.
#include <openssl/evp.h>
#include <openssl/kdf.h>

#include <climits>

#include "js-api/crypto/openssl.h"
#include "js-api/natives.h"

namespace bulkhead::js::crypto {
namespace {

void digest(Call call) {
  const Bytes data = bytesIn(call[1]);
  std::array<uint8_t, EVP_MAX_MD_SIZE> output{};
  size_t size = 0;
  check(EVP_Q_digest(nullptr, toUtf8(call.GetIsolate(), call[0]).c_str(), nullptr, data.data(), data.size(),
                     output.data(), &size));
  returnBytes(call, Bytes(output).first(size));
}

void hmac(Call call) {
  const Bytes key = bytesIn(call[1]);
  const Bytes data = bytesIn(call[2]);
  std::array<uint8_t, EVP_MAX_MD_SIZE> output{};
  size_t size = 0;
  if (EVP_Q_mac(nullptr, "HMAC", nullptr, toUtf8(call.GetIsolate(), call[0]).c_str(), nullptr, key.data(), key.size(),
                data.data(), data.size(), output.data(), output.size(), &size) == nullptr) {
    fail();
  }
  returnBytes(call, Bytes(output).first(size));
}

void sameSecret(Call call) {
  const Bytes first = bytesIn(call[0]);
  const Bytes second = bytesIn(call[1]);
  call.GetReturnValue().Set(first.size() == second.size() &&
                            CRYPTO_memcmp(first.data(), second.data(), first.size()) == 0);
}

void deriveBytes(Call call) {
  const auto kdf = own<EVP_KDF_free>(EVP_KDF_fetch(nullptr, toUtf8(call.GetIsolate(), call[0]).c_str(), nullptr));
  const auto context = own<EVP_KDF_CTX_free>(EVP_KDF_CTX_new(kdf.get()));
  Data output(toIndex(call[2]));
  check(EVP_KDF_derive(context.get(), output.data(), output.size(), Parameters(call.GetIsolate(), call[1]).get()));
  returnBytes(call, output);
}

int toLength(Bytes bytes) {
  if (bytes.size() > INT_MAX - EVP_MAX_BLOCK_LENGTH)
    throw std::runtime_error("A cipher takes less than 2 GiB at a time");
  return static_cast<int>(bytes.size());
}

void runCipher(Call call) {
  const bool encrypts = call[1]->IsTrue();
  const Bytes key = bytesIn(call[2]);
  const Bytes iv = bytesIn(call[3]);
  Bytes input = bytesIn(call[4]);
  const int tagSize = call[5]->IsUndefined() ? 0 : static_cast<int>(toIndex(call[5]));

  const auto cipher =
      own<EVP_CIPHER_free>(EVP_CIPHER_fetch(nullptr, toUtf8(call.GetIsolate(), call[0]).c_str(), nullptr));
  const auto owned = own<EVP_CIPHER_CTX_free>(EVP_CIPHER_CTX_new());
  EVP_CIPHER_CTX* context = owned.get();
  check(EVP_CipherInit_ex2(context, cipher.get(), nullptr, nullptr, encrypts ? 1 : 0, nullptr));
  if (tagSize > 0) check(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_IVLEN, toLength(iv), nullptr));
  if (toLength(key) != EVP_CIPHER_CTX_get_key_length(context) ||
      toLength(iv) != EVP_CIPHER_CTX_get_iv_length(context)) {
    throw std::runtime_error("The key or the IV has the wrong length");
  }
  check(EVP_CipherInit_ex2(context, nullptr, key.data(), iv.data(), -1, nullptr));

  int size = 0;
  if (tagSize > 0) {
    const Bytes additional = bytesIn(call[6]);
    check(EVP_CipherUpdate(context, nullptr, &size, additional.data(), toLength(additional)));
  }
  if (tagSize > 0 && !encrypts) {
    if (toLength(input) < tagSize) throw std::runtime_error("The data is shorter than its tag");
    check(
        EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, tagSize, const_cast<uint8_t*>(input.last(tagSize).data())));
    input = input.first(input.size() - tagSize);
  }

  const auto output = std::make_unique_for_overwrite<uint8_t[]>(toLength(input) + EVP_MAX_BLOCK_LENGTH);
  int lastSize = 0;
  if (EVP_CipherUpdate(context, output.get(), &size, input.data(), toLength(input)) <= 0 ||
      EVP_CipherFinal_ex(context, output.get() + size, &lastSize) <= 0) {
    if (encrypts) fail();
    throw std::runtime_error("The data cannot be decrypted: it was changed, or the key or the parameters are wrong");
  }
  size += lastSize;
  if (tagSize > 0 && encrypts) {
    check(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, tagSize, output.get() + size));
    size += tagSize;
  }
  returnBytes(call, {output.get(), static_cast<size_t>(size)});
}

constexpr auto kNatives = std::to_array<Native>({
    {"digest", guarded<digest>},
    {"hmac", guarded<hmac>},
    {"sameSecret", sameSecret},
    {"deriveBytes", guarded<deriveBytes>},
    {"runCipher", guarded<runCipher>},
});
const Registration kRegistration(kNatives);

}  // namespace

}  // namespace bulkhead::js::crypto
