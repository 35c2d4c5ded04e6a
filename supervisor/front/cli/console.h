#pragma once

#include "supervisor/front/cli/printer.h"
#include "supervisor/services/output/output.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {

bool areOneFile(int first, int second);

/** The supervisor's stdout and stderr, as one tab writes to them. */
class Console final : public OutputSink {
 public:
  /** With `passesControls`, nothing that the tab writes to a terminal is escaped. */
  Console(Printer& printer, std::string prefix, bool passesControls = false)
      : printer_(printer), prefix_(std::move(prefix)), passesControls_(passesControls) {}

  static bool wantsColor(ipc::Stream stream);
  static Tab::Terminal measureTerminal();

  void write(ipc::Stream stream, std::string_view text) override;
  /** The supervisor's own word on the tab, on a line of its own. */
  void complain(const std::string& complaint);
  /** So that what comes next on that stream starts a line. */
  void endLine(ipc::Stream stream);

  bool isFull() override { return printer_.isFull(); }
  kj::Promise<void> whenRoom() override { return printer_.whenRoom(); }

 private:
  void writeBare(ipc::Stream stream, std::string_view text, bool passesControls);
  bool& isMidLine(ipc::Stream stream);

  Printer& printer_;
  std::string prefix_;
  bool passesControls_;
  std::array<bool, 2> isMidLine_{};
};

}  // namespace bulkhead
