#include "top/model.h"

#include <algorithm>
#include <utility>

namespace bulkhead::top {
namespace {

using monitor::Sighting;

constexpr size_t kHistoryLength = 80;
/** Deeper workers line up with their owners, or no room would be left for names. */
constexpr size_t kDeepestIndent = 6;

void append(Series& series, double value) {
  if (series.size() == kHistoryLength) series.pop_front();
  series.push_back(static_cast<float>(value));
}

/** `continues` says of each depth down to the context's own whether more rows will follow at it. */
std::string drawBranches(const std::vector<bool>& continues) {
  std::string branches;
  for (size_t depth = 1; depth + 1 < continues.size() && depth < kDeepestIndent; depth++) {
    branches += continues[depth] ? "│ " : "  ";
  }
  if (continues.size() > 1) branches += continues.back() ? "├ " : "└ ";
  return branches;
}

}  // namespace

void Model::update(monitor::Census census) {
  census_ = std::move(census);
  record();
  std::erase_if(folded_, [this](const std::string& id) { return !histories_.contains(id); });
  arrange();
}

void Model::record() {
  auto earlier = std::exchange(histories_, {});
  double cores = 0;
  double bytes = 0;
  for (const Sighting& context : census_.contexts) {
    History& history = histories_[context.id] = std::move(earlier[context.id]);
    const Milliseconds passed = context.wall - std::exchange(history.wallTime, context.wall);
    const Milliseconds used = context.cpu - std::exchange(history.cpuTime, context.cpu);
    // No time has passed if its supervisor is late, and this is the last sighting again.
    if (passed.count() > 0 || history.cpu.empty()) {
      append(history.cpu, passed.count() > 0 ? std::clamp(used / passed, 0.0, 1.0) : 0);
      append(history.bytes, static_cast<double>(context.bytes));
      append(history.delayMs, Milliseconds(context.loopDelay).count());
    }
    cores += context.isStale ? 0 : history.cpu.back();
    bytes += static_cast<double>(context.ownBytes);
  }
  append(total_.cpu, cores);
  append(total_.bytes, bytes);
}

double Model::weightOf(const Sighting& context) const {
  switch (order_) {
    case Order::kCpu:
      return histories_.at(context.id).cpu.back();
    case Order::kMemory:
      return static_cast<double>(context.bytes);
    case Order::kDelay:
      return Milliseconds(context.loopDelay).count();
    case Order::kUnread:
      return static_cast<double>(context.unreadMessages);
    default:
      return 0;
  }
}

void Model::arrange() {
  const std::vector<Sighting>& contexts = census_.contexts;
  const auto owners = monitor::findOwners(contexts);

  // An owner weighs as much as the heaviest below it, which brings that one to the top.
  std::vector<double> weights(contexts.size());
  for (size_t i = contexts.size(); i-- > 0;) {
    weights[i] = std::max(weights[i], weightOf(contexts[i]));
    if (owners[i]) weights[*owners[i]] = std::max(weights[*owners[i]], weights[i]);
  }
  const auto goesFirst = [&](size_t a, size_t b) {
    return order_ == Order::kName ? contexts[a].name < contexts[b].name : weights[a] > weights[b];
  };

  rows_.clear();
  std::vector<bool> continues;
  std::vector<std::optional<int64_t>> limits(contexts.size());
  size_t foldedDepth = SIZE_MAX;
  for (const auto [index, depth, isLast] : monitor::arrangeAsTree(contexts, filter_, goesFirst)) {
    if (depth > foldedDepth) {
      rows_.back().folded++;
      continue;
    }
    const Sighting& context = contexts[index];
    foldedDepth = folded_.contains(context.id) ? depth : SIZE_MAX;
    continues.resize(depth);
    continues.push_back(!isLast);
    limits[index] = context.limitBytes || !owners[index] ? context.limitBytes : limits[*owners[index]];
    if (context.id == selectedId_) cursor_ = rows_.size();
    rows_.push_back({.context = &context,
                     .history = &histories_.at(context.id),
                     .branches = drawBranches(continues),
                     .nearestLimit = limits[index],
                     .folded = 0});
  }
  moveCursor(0);
}

void Model::moveCursor(ptrdiff_t rows) {
  if (rows_.empty()) return;
  cursor_ = std::clamp(static_cast<ptrdiff_t>(cursor_) + rows, ptrdiff_t{0}, std::ssize(rows_) - 1);
  selectedId_ = rows_[cursor_].context->id;
}

void Model::cycleOrder(int step) {
  const auto count = std::ssize(kOrderNames);
  order_ = static_cast<Order>((std::to_underlying(order_) + count + step) % count);
  arrange();
  moveCursor(-std::ssize(rows_));
}

void Model::setFilter(std::string filter) {
  filter_ = std::move(filter);
  arrange();
}

void Model::fold() {
  if (rows_.empty()) return;
  if (cursor_ + 1 < rows_.size() && rows_[cursor_ + 1].context->parent == selectedId_) {
    folded_.insert(selectedId_);
  } else {
    selectedId_ = selected()->context->parent;
  }
  arrange();
}

void Model::unfold() {
  folded_.erase(selectedId_);
  arrange();
}

}  // namespace bulkhead::top
