#pragma once

#include <ftxui/component/event.hpp>
#include <future>
#include <list>

#include "supervisor/front/monitor/watcher.h"
#include "top/view.h"

namespace bulkhead::top {

/** Acts on keys, and keeps the screen's facts fresh. All questions are asked on threads, so no key waits for one. */
class Dashboard {
 public:
  explicit Dashboard(std::string filter);

  /** Takes the answers that have come, and asks what is due. True if there is something new to draw. */
  bool advance();

  void onKey(const ftxui::Event& key);
  bool isOver() const { return isOver_; }

  ftxui::Element draw() { return view_.draw(model_, panels_); }

 private:
  struct StackAnswer {
    std::string id;
    std::vector<std::string> lines;
  };

  void askForStack();
  void onFilterKey(const ftxui::Event& key);
  void onKillKey(const ftxui::Event& key);
  void onTableKey(const ftxui::Event& key);

  Model model_;
  Panels panels_;
  View view_;
  bool isOver_ = false;
  Clock::time_point censusDue_;
  Clock::time_point stackDue_;
  Clock::time_point noticeEnds_;

  monitor::Watcher watcher_;
  std::future<monitor::Census> census_;
  std::future<StackAnswer> stack_;
  /** Each gives the notice to show. */
  std::list<std::future<std::string>> kills_;
};

}  // namespace bulkhead::top
