#pragma once

#include "supervisor/front/cli/report.h"
#include "supervisor/services/output/output.h"

namespace bulkhead {

/** Keeps all that a tab prints, for `--capture`. */
class Capture final : public OutputSink {
 public:
  /** Before the first write. */
  void chargeTo(std::shared_ptr<Account> account) { charge_ = Charge(std::move(account), 0); }

  void write(ipc::Stream stream, std::string_view text) override {
    (stream == ipc::Stream::kOut ? printed_.out : printed_.err) += text;
    charge_.resize(printed_.bytes());
  }

  bool isFull() override { return false; }
  kj::Promise<void> whenRoom() override { return kj::READY_NOW; }

  Printed take() { return std::move(printed_); }

 private:
  Printed printed_;
  Charge charge_;
};

}  // namespace bulkhead
