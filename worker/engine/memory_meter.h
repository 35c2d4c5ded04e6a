#pragma once

#include <cstdint>
#include <utility>

#include "ipc/base/bytes.h"
#include "ipc/context/vitals.h"

namespace bulkhead {

/**
 * Counts what V8 allocates, and asks before the count outgrows its allowance. This is what lets
 * garbage be collected before a limit is judged. It enforces nothing: the supervisor does.
 */
class MemoryMeter {
 public:
  /** Whoever can get a larger allowance. */
  class Budget {
   public:
    virtual ~Budget() = default;
    /** May collect garbage. Does not return unless there is room. */
    virtual void makeRoom(size_t bytes) = 0;
    /** For where V8 is in the middle of an allocation. If this says no, V8 collects and tries again. */
    virtual bool tryMakeRoom(size_t bytes) = 0;
    /** For where nothing can be refused or collected. */
    virtual void makeRoomSoon() = 0;
  };

  /** Starts counting from zero. Until then everything is allowed. */
  void attach(Budget& budget, ipc::Vitals& vitals) {
    *this = {};
    budget_ = &budget;
    vitals_ = &vitals;
  }

  bool isAttached() const { return budget_ != nullptr; }

  /** `allowance` may be added without asking, after the `granted` bytes that were asked for. */
  void allow(size_t allowance, size_t granted) {
    wasAllowed_ = true;
    fullAllowance_ = static_cast<int64_t>(allowance);
    allowance_ = static_cast<int64_t>(allowance + granted);
  }

  int64_t fullAllowance() const { return fullAllowance_; }
  /** Also true before the first allowance, which is only a guess. */
  bool isOverdrawn() const { return allowance_ < 0 || !wasAllowed_; }

  bool admitPages(size_t bytes) { return isAllowed(bytes) || budget_->tryMakeRoom(bytes); }

  void makeRoom(size_t bytes) {
    if (!isAllowed(bytes)) budget_->makeRoom(bytes);
  }

  void charge(size_t bytes) {
    makeRoom(bytes);
    add(bytes);
  }

  /** For shared memory, which the supervisor counts itself. */
  void expect(size_t bytes) {
    makeRoom(bytes);
    allowance_ -= static_cast<int64_t>(bytes);
  }

  void add(size_t bytes) { change(static_cast<int64_t>(bytes)); }
  void remove(size_t bytes) { change(-static_cast<int64_t>(bytes)); }

  /** For what objects of the heap own outside it, unknown to V8. */
  void changeHidden(int64_t bytes) {
    hiddenBytes_ += bytes;
    change(bytes);
    if (bytes > 0 && allowance_ < 0) budget_->makeRoomSoon();
  }

  int64_t hiddenBytes() const { return hiddenBytes_; }

 private:
  bool isAllowed(size_t bytes) const { return budget_ == nullptr || std::cmp_less_equal(bytes, allowance_); }

  void change(int64_t bytes) {
    if (vitals_ == nullptr) return;
    ipc::bump(vitals_->allocatedBytes, bytes);
    // What is freed may be given to others, so it does not all stay ours to use again.
    allowance_ = std::min(allowance_ - bytes, fullAllowance_);
  }

  Budget* budget_ = nullptr;
  ipc::Vitals* vitals_ = nullptr;
  int64_t hiddenBytes_ = 0;
  bool wasAllowed_ = false;
  int64_t fullAllowance_ = 512 * kKiB;
  int64_t allowance_ = fullAllowance_;
};

}  // namespace bulkhead
