#pragma once

#include <map>

#include "supervisor/base/alarm.h"
#include "supervisor/base/outcome.h"
#include "supervisor/front/cli/printer.h"

namespace bulkhead {

/** Tells a person how a run of several scripts is going, and at its end how they ended. */
class Progress {
 public:
  Progress(kj::Timer& timer, Printer& printer, size_t scripts);

  void onStart() { started_++; }
  void onEnd(Reason reason);

  /** Takes the progress line away for good. */
  void hide();
  /** Where no terminal shows it, a report takes its place. */
  void summarize(bool hasReport);

 private:
  void redraw();
  /** "7 completed, 2 cpu". */
  std::string reasons() const;

  Printer& printer_;
  size_t scripts_;
  size_t started_ = 0;
  size_t ended_ = 0;
  std::map<Reason, size_t> counts_;
  Clock::time_point startedAt_ = Clock::now();
  Alarm redraw_;
};

}  // namespace bulkhead
