#include "supervisor/base/account.h"

#include <algorithm>

namespace bulkhead {

void Account::setParent(std::shared_ptr<Account> parent) {
  if (parent_) parent_->add(-used_);
  parent_ = std::move(parent);
  if (parent_) parent_->add(used_);
}

const Account* Account::firstCommonWith(const Account& other) const {
  // Each walks up its own chain and then the other's, so that they meet after equally many steps.
  const Account* a = this;
  const Account* b = &other;
  while (a != b) {
    a = a != nullptr ? a->parent_.get() : &other;
    b = b != nullptr ? b->parent_.get() : this;
  }
  return a;
}

void Account::add(int64_t bytes, const Account* end, bool moved) {
  for (Account* account = this; account != end; account = account->parent_.get()) {
    account->used_ += bytes;
    account->peak_ = std::max(account->peak_, account->used_);
    if (bytes > 0 && account->onGrowth) account->onGrowth(moved ? bytes : 0);
  }
}

Charge::Charge(std::shared_ptr<Account> account, size_t bytes) : account_(std::move(account)) { resize(bytes); }

void Charge::resize(size_t bytes) {
  if (!account_) return;
  account_->add(static_cast<int64_t>(bytes) - bytes_);
  bytes_ = static_cast<int64_t>(bytes);
}

void Charge::moveTo(std::shared_ptr<Account> account) {
  const Account* common = account_->firstCommonWith(*account);
  account_->add(-bytes_, common);
  account_ = std::move(account);
  account_->add(bytes_, common, /*moved=*/true);
}

void Charge::swap(Charge& other) noexcept {
  std::swap(account_, other.account_);
  std::swap(bytes_, other.bytes_);
}

}  // namespace bulkhead
