#include "supervisor/front/cli/progress.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "supervisor/base/figures.h"
#include "supervisor/base/terminal.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

constexpr auto kRedrawEvery = 200ms;
constexpr size_t kBarWidth = 16;
/** In a log, fewer scripts than this are summed up well enough by their own lines. */
constexpr size_t kManyScripts = 10;

/** What reads a pipe may print on the same terminal, in the middle of our line. */
bool isStdoutPiped() {
  struct stat out{};
  return fstat(STDOUT_FILENO, &out) == 0 && (S_ISFIFO(out.st_mode) || S_ISSOCK(out.st_mode));
}

/** How much may be drawn without wrapping. Nothing while another job has the terminal. */
size_t roomOnLine() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  if (foreground > 0 && foreground != getpgrp()) return 0;
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return (size.ws_col > 0 ? size.ws_col : 80) - 1;
}

}  // namespace

Progress::Progress(kj::Timer& timer, Printer& printer, size_t scripts)
    : printer_(printer), scripts_(scripts), redraw_(timer, [this] { redraw(); }) {
  if (scripts > 1 && canRedraw(STDERR_FILENO) && !isStdoutPiped()) redraw_.setIn(kRedrawEvery);
}

void Progress::onEnd(Reason reason) {
  ended_++;
  counts_[reason]++;
}

void Progress::hide() {
  redraw_.cancel();
  printer_.setFooter("");
}

void Progress::summarize(bool hasReport) {
  hide();
  const bool allCompleted = counts_.size() == 1 && counts_.contains(Reason::kCompleted) && ended_ == scripts_;
  const bool isWorthLogging = scripts_ >= kManyScripts && !allCompleted && !hasReport;
  if (scripts_ == 1 || (isatty(STDERR_FILENO) == 0 && !isWorthLogging)) return;
  printer_.write(STDERR_FILENO,
                 fmt::format("bulkhead: {} scripts in {}: {}{}\n", scripts_, shortDuration(Clock::now() - startedAt_),
                             reasons(), ended_ < scripts_ ? fmt::format(", {} not run", scripts_ - ended_) : ""));
}

void Progress::redraw() {
  const std::string line = fmt::format(
      "[{:.<{}}] {}/{} ended, {} running, {}{}{}", std::string(kBarWidth * ended_ / scripts_, '#'), kBarWidth, ended_,
      scripts_, started_ - ended_, shortDuration(Clock::now() - startedAt_), ended_ > 0 ? ": " : "", reasons());
  printer_.setFooter(line.substr(0, roomOnLine()));
  redraw_.setIn(kRedrawEvery);
}

std::string Progress::reasons() const {
  std::string text;
  for (const auto& [reason, count] : counts_) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, nameOf(reason));
  }
  return text;
}

}  // namespace bulkhead
