#include "supervisor/limits/account.h"

#include <algorithm>

namespace bulkhead {

void Account::setParent(std::shared_ptr<Account> parent) {
  if (parent_) parent_->add(-used_);
  parent_ = std::move(parent);
  if (parent_) parent_->add(used_);
}

void Account::add(int64_t bytes) {
  for (Account* account = this; account != nullptr; account = account->parent_.get()) {
    account->used_ += bytes;
    account->peak_ = std::max(account->peak_, account->used_);
    if (bytes > 0 && account->onGrowth) account->onGrowth();
  }
}

Charge::Charge(std::shared_ptr<Account> account, size_t bytes) : account_(std::move(account)) { resize(bytes); }

void Charge::resize(size_t bytes) {
  if (!account_) return;
  account_->add(static_cast<int64_t>(bytes) - bytes_);
  bytes_ = static_cast<int64_t>(bytes);
}

void Charge::moveTo(std::shared_ptr<Account> account) {
  const int64_t bytes = bytes_;
  // Released first, so that an account above both never sees the bytes twice.
  resize(0);
  account_ = std::move(account);
  resize(bytes);
}

void Charge::swap(Charge& other) noexcept {
  std::swap(account_, other.account_);
  std::swap(bytes_, other.bytes_);
}

}  // namespace bulkhead
