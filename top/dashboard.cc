#include "top/dashboard.h"

#include <fmt/format.h>

#include "supervisor/base/terminal.h"

namespace bulkhead::top {
namespace {

using namespace std::chrono_literals;
using ftxui::Event;

constexpr auto kRefreshEvery = 500ms;
/** A slow supervisor must not slow down the figures of the others. */
constexpr auto kCensusWait = 200ms;
constexpr auto kNoticeLasts = 4s;

// As tmux, screen and the Linux console send them.
const Event kOtherHome = Event::Special("\x1b[1~");
const Event kOtherEnd = Event::Special("\x1b[4~");

template <typename T>
bool isReady(const std::future<T>& answer) {
  return answer.valid() && answer.wait_for(0s) == std::future_status::ready;
}

void dropLastCharacter(std::string& text) {
  while (!text.empty() && (text.back() & 0xc0) == 0x80) text.pop_back();
  if (!text.empty()) text.pop_back();
}

}  // namespace

Dashboard::Dashboard(std::string filter) { model_.setFilter(std::move(filter)); }

bool Dashboard::advance() {
  const auto now = Clock::now();
  bool changed = false;
  if (isReady(census_)) {
    model_.update(census_.get());
    if (now > noticeEnds_) panels_.notice.clear();
    changed = true;
  }
  if (isReady(stack_)) {
    auto [id, lines] = stack_.get();
    panels_.stackOf = std::move(id);
    panels_.stack = std::move(lines);
    changed = true;
  }
  while (!kills_.empty() && isReady(kills_.front())) {
    panels_.notice = kills_.front().get();
    kills_.pop_front();
    noticeEnds_ = now + kNoticeLasts;
    changed = true;
  }
  if (!census_.valid() && now >= censusDue_) {
    censusDue_ = now + kRefreshEvery;
    census_ = std::async(std::launch::async, [this] { return watcher_.takeCensus(kCensusWait); });
  }
  if (panels_.showsStack && !stack_.valid()) askForStack();
  return changed;
}

void Dashboard::askForStack() {
  const Row* row = model_.selected();
  if (row == nullptr || (row->context->id == panels_.stackOf && Clock::now() < stackDue_)) return;
  stackDue_ = Clock::now() + kRefreshEvery;
  stack_ = std::async(std::launch::async, [id = row->context->id]() -> StackAnswer {
    try {
      return {.id = id, .lines = monitor::describeStack(monitor::stackOf(id))};
    } catch (const std::runtime_error& error) {
      return {.id = id, .lines = {fmt::format("({})", error.what())}};
    }
  });
}

void Dashboard::onKey(const Event& key) {
  if (panels_.victim) return onKillKey(key);
  if (panels_.editsFilter) return onFilterKey(key);
  onTableKey(key);
}

void Dashboard::onKillKey(const Event& key) {
  const monitor::Sighting victim = *std::exchange(panels_.victim, {});
  if (key != Event::y && key != Event::Y) return;
  kills_.push_back(std::async(std::launch::async, [victim]() -> std::string {
    try {
      monitor::killContext(victim.id, "bulkhead top");
      return fmt::format("stopped {} {}", victim.id, escapeName(victim.name));
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  }));
}

void Dashboard::onFilterKey(const Event& key) {
  std::string filter = model_.filter();
  if (key.is_character()) filter += key.character();
  if (key == Event::Backspace) dropLastCharacter(filter);
  if (key == Event::Escape) filter.clear();
  panels_.editsFilter = key != Event::Escape && key != Event::Return;
  model_.setFilter(std::move(filter));
}

void Dashboard::onTableKey(const Event& key) {
  const auto all = std::ssize(model_.rows());
  if (key == Event::ArrowUp) model_.moveCursor(-1);
  if (key == Event::ArrowDown) model_.moveCursor(1);
  if (key == Event::PageUp) model_.moveCursor(-view_.pageRows());
  if (key == Event::PageDown) model_.moveCursor(view_.pageRows());
  if (key == Event::Home || key == kOtherHome || key == Event::g) model_.moveCursor(-all);
  if (key == Event::End || key == kOtherEnd || key == Event::G) model_.moveCursor(all);
  if (key == Event::ArrowLeft) model_.fold();
  if (key == Event::ArrowRight) model_.unfold();
  if (key == Event::s) model_.cycleOrder(1);
  if (key == Event::S) model_.cycleOrder(-1);
  if (key == Event::Return) panels_.showsStack = !panels_.showsStack;
  if (key == Event::k && model_.selected() != nullptr) panels_.victim = *model_.selected()->context;
  if (key == Event::Character('/')) panels_.editsFilter = true;
  if (key == Event::Escape) model_.setFilter("");
  if (key == Event::q) isOver_ = true;
}

}  // namespace bulkhead::top
