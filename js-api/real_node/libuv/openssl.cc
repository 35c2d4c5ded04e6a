#include <openssl/core_names.h>
#include <openssl/kdf.h>

#include "js-api/real_node/libuv/seam.h"

namespace bulkhead::js::seam {

/** Node.js asks for a thread for each lane of Argon2. The key is the same without them. */
BULKHEAD_REPLACES int EVP_KDF_derive(EVP_KDF_CTX* ctx, unsigned char* key, size_t keylen, const OSSL_PARAM* params) {
  std::vector<OSSL_PARAM> kept;
  for (; params != nullptr && params->key != nullptr; params++) {
    if (std::string_view(params->key) != OSSL_KDF_PARAM_THREADS) kept.push_back(*params);
  }
  kept.emplace_back();
  return BULKHEAD_ORIGINAL(EVP_KDF_derive)(ctx, key, keylen, kept.data());
}

}  // namespace bulkhead::js::seam
