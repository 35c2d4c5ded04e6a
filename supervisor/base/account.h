#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace bulkhead {

/** Bytes that are held on someone's behalf. An account's sum includes those below it. */
class Account {
 public:
  explicit Account(std::shared_ptr<Account> parent = nullptr) : parent_(std::move(parent)) {}

  int64_t used() const { return used_; }
  int64_t peak() const { return peak_; }

  /** Moves the account, with its sum. */
  void setParent(std::shared_ptr<Account> parent);

  /**
   * Called in the middle of a charge, so it should do no more than schedule work. `movedBytes` are
   * those that came from another account, and so are no new memory.
   */
  std::function<void(int64_t movedBytes)> onGrowth;

 private:
  friend class Charge;

  /** Also to those above, up to but without `end`. */
  void add(int64_t bytes, const Account* end = nullptr, bool moved = false);
  const Account* firstCommonWith(const Account& other) const;

  std::shared_ptr<Account> parent_;
  int64_t used_ = 0;
  int64_t peak_ = 0;
};

/** Bytes on an account, for as long as this object lives. */
class Charge {
 public:
  Charge() = default;
  Charge(std::shared_ptr<Account> account, size_t bytes);
  Charge(Charge&& other) noexcept { swap(other); }
  Charge& operator=(Charge other) noexcept {
    swap(other);
    return *this;
  }
  ~Charge() { resize(0); }

  void resize(size_t bytes);
  void moveTo(std::shared_ptr<Account> account);
  bool isOn(const std::shared_ptr<Account>& account) const { return account_ == account; }

 private:
  void swap(Charge& other) noexcept;

  std::shared_ptr<Account> account_;
  int64_t bytes_ = 0;
};

}  // namespace bulkhead
