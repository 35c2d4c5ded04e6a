#pragma once

#include <array>
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "supervisor/front/monitor/census.h"

namespace bulkhead::top {

/** One figure of the last censuses, oldest first. */
using Series = std::deque<float>;

struct History {
  /** In cores. */
  Series cpu;
  Series bytes;
  Series delayMs;
  /** The last figures of the context's two clocks. */
  Duration cpuTime{};
  Duration wallTime{};
};

enum class Order : uint8_t { kId, kCpu, kMemory, kDelay, kUnread, kName };
constexpr std::array kOrderNames{"ID", "CPU", "memory", "delay", "unread", "name"};

/** A line of the table. */
struct Row {
  const monitor::Sighting* context;
  const History* history;
  /** The lines of the tree, to the left of its name. */
  std::string branches;
  /** Its own limit, or else that of the nearest owner that has one. */
  std::optional<int64_t> nearestLimit;
  /** How many contexts are folded away below it. */
  size_t folded;
};

/** What is known of the contexts, and which of them the user wants to see in what order. */
class Model {
 public:
  void update(monitor::Census census);
  bool hasCensus() const { return !total_.cpu.empty(); }
  const monitor::Census& census() const { return census_; }
  /** Of all contexts together. */
  const History& total() const { return total_; }

  const std::vector<Row>& rows() const { return rows_; }

  /** The selection stays with its context as rows move, and passes to a neighbour when that ends. */
  size_t cursor() const { return cursor_; }
  const Row* selected() const { return rows_.empty() ? nullptr : &rows_[cursor_]; }
  void moveCursor(ptrdiff_t rows);

  Order order() const { return order_; }
  /** Also selects the first row. */
  void cycleOrder(int step);

  const std::string& filter() const { return filter_; }
  void setFilter(std::string filter);

  /** Hides the selected context's workers, or if there are none to hide selects its owner. */
  void fold();
  void unfold();

 private:
  void record();
  void arrange();
  double weightOf(const monitor::Sighting& context) const;

  monitor::Census census_;
  std::unordered_map<std::string, History> histories_;
  History total_;
  std::vector<Row> rows_;
  size_t cursor_ = 0;
  std::string selectedId_;
  Order order_ = Order::kId;
  std::string filter_;
  std::unordered_set<std::string> folded_;
};

}  // namespace bulkhead::top
