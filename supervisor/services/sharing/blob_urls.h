#pragma once

#include <map>
#include <string>
#include <vector>

#include "ipc/base/bytes.h"
#include "supervisor/base/account.h"
#include "supervisor/base/chores.h"

namespace bulkhead {

/** The blobs behind the URLs of a tab that has workers. Each is paid for by its maker, and outlives that. */
class BlobUrls {
 public:
  struct Blob {
    std::string type;
    std::vector<std::vector<uint8_t>> pieces{};
    size_t bytes = 0;
    Charge charge;
  };

  explicit BlobUrls(Chores& chores) : chores_(chores) {}
  ~BlobUrls();
  BlobUrls(const BlobUrls&) = delete;
  BlobUrls& operator=(const BlobUrls&) = delete;

  /** Throws Violation. */
  void append(const std::string& url, const std::string& type, Bytes piece, const std::shared_ptr<Account>& maker);
  /** Null if there is none. */
  const Blob* find(const std::string& url) const;
  void revoke(const std::string& url);
  bool empty() const { return blobs_.empty(); }

 private:
  using Blobs = std::map<std::string, Blob>;

  void freeAsChore(Blobs blobs);

  Chores& chores_;
  Blobs blobs_;
};

}  // namespace bulkhead
