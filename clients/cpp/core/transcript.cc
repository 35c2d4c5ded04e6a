#include "clients/cpp/core/transcript.h"

#include <algorithm>

#include "ipc/base/bytes.h"

namespace bulkhead::core {
namespace {

constexpr std::array<std::string_view, 5> kLevels{"log", "info", "debug", "warn", "error"};

/** What a failure carries stays bounded with the limit off, and for a million empty lines. */
constexpr size_t kMostKeptLines = 100'000;
constexpr size_t kMostKeptBytes = 16 * kMiB;

const char* workerLevel(bool isError) { return isError ? "error" : "log"; }

}  // namespace

bool Transcript::isLevel(std::string_view name) { return std::ranges::contains(kLevels, name); }

bool Transcript::charge(size_t bytes) {
  bytesLeft_ -= static_cast<double>(bytes);
  return bytesLeft_ >= 0;
}

void Transcript::keep(std::string_view level, std::string_view text) {
  if (linesLeftOut_ > 0 || kept_.size() == kMostKeptLines || keptBytes_ + text.size() > kMostKeptBytes) {
    linesLeftOut_++;
    return;
  }
  keptBytes_ += text.size() + 1;
  kept_.emplace_back(std::string(level), std::string(text));
}

bool Transcript::add(std::string_view level, std::string_view text) {
  if (!charge(text.size() + 1)) return false;
  keep(level, text);
  return true;
}

bool Transcript::addLeftover(std::string_view level, std::string_view text) {
  if (leftoverBytesLeft_ < 0) return false;
  leftoverBytesLeft_ -= static_cast<double>(text.size() + 1);
  if (leftoverBytesLeft_ < 0) {
    workerLines_.emplace_back("warn", "(further lines of earlier calls are left out: limits.outputBytes)");
    return false;
  }
  keep(level, text);
  return true;
}

bool Transcript::addWorkerOutput(bool isError, std::string_view text) {
  const auto allowed = static_cast<size_t>(std::clamp(bytesLeft_, 0.0, static_cast<double>(text.size())));
  const bool fits = charge(text.size());
  text = text.substr(0, allowed);
  std::string& unfinished = unfinished_[isError ? 1 : 0];
  if (const size_t last = text.rfind('\n'); last != std::string_view::npos) {
    workerLines_.emplace_back(workerLevel(isError), std::exchange(unfinished, {}).append(text.substr(0, last)));
    text.remove_prefix(last + 1);
  }
  unfinished.append(text);
  return fits;
}

void Transcript::endWorkerLines() {
  for (const bool isError : {false, true}) {
    std::string& unfinished = unfinished_[isError ? 1 : 0];
    if (!unfinished.empty()) workerLines_.emplace_back(workerLevel(isError), std::exchange(unfinished, {}));
  }
}

Log Transcript::takeWorkerLine() {
  const Log& run = workerLines_.front();
  const size_t end = run.text.find('\n', taken_);
  Log line{run.level, run.text.substr(taken_, end - taken_)};
  taken_ = end == std::string::npos ? 0 : end + 1;
  if (taken_ == 0) workerLines_.pop_front();
  keep(line.level, line.text);
  return line;
}

std::vector<Log> Transcript::take() {
  if (linesLeftOut_ > 0) kept_.emplace_back("warn", "(" + std::to_string(linesLeftOut_) + " more lines are left out)");
  std::vector<Log> taken = std::move(kept_);
  clear();
  return taken;
}

void Transcript::clear() {
  kept_ = std::vector<Log>();
  keptBytes_ = linesLeftOut_ = 0;
}

}  // namespace bulkhead::core
