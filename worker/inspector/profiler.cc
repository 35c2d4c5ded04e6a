#include "worker/inspector/profiler.h"

#include <nlohmann/json.hpp>

#include "js-api/errors/errors.h"
#include "worker/inspector/script_url.h"
#include "worker/interrupts.h"

namespace bulkhead {
namespace {

constexpr int kDeepestStack = 255;
/** A sample takes tens of microseconds, and the script must get on between two. */
constexpr Duration kShortestInterval = std::chrono::microseconds(250);
constexpr uint32_t kRoot = 0;

int64_t microseconds(Clock::time_point time) { return ipc::toTicks(time) / 1000; }

std::string textOf(v8::Isolate* isolate, v8::Local<v8::String> text) {
  return text.IsEmpty() ? "" : js::toUtf8(isolate, text);
}

}  // namespace

Profiler::Profiler(v8::Isolate* isolate, const ipc::Pulse& pulse, Duration interval)
    : isolate_(isolate), pulse_(pulse), interval_(std::max(interval, kShortestInterval)) {
  nodes_.push_back({.function = &*functions_.try_emplace({.name = "(root)"}).first});
  interrupts::repeat(interval_);
}

Profiler::~Profiler() { interrupts::repeat({}); }

bool Profiler::wantsSample() {
  if (paused_ || pulse_.isAsleep()) return false;
  // Not each signal is the timer's.
  if (Clock::now() >= last_.load() + interval_ / 2) wanted_ = true;
  return wanted_;
}

void Profiler::setPaused(bool paused) {
  wanted_ = false;
  paused_ = paused;
  resumedAt_ = Clock::now();
}

void Profiler::sampleIfWanted() {
  if (!wanted_) return;
  addIdleTime();
  const auto stack = v8::StackTrace::CurrentStackTrace(isolate_, kDeepestStack);
  uint32_t node = kRoot;
  int line = 0;
  for (int i = stack->GetFrameCount() - 1; i >= 0; i--) {
    const auto frame = stack->GetFrame(isolate_, i);
    const auto& function = functionOf(frame);
    // As in a stack, the runtime's time is its caller's.
    if (function.second.url.starts_with(js::kRuntimeScheme)) continue;
    node = childOf(node, function);
    line = frame->GetLineNumber();
  }
  if (node == kRoot) node = pseudoNode("(program)");
  // A built-in may have kept the interrupt waiting for many ticks.
  const auto now = Clock::now();
  while (last_.load() + interval_ * 3 / 2 < now) add(node, line, last_.load() + interval_);
  add(node, line, now);
  wanted_ = false;
}

const Profiler::Functions::value_type& Profiler::functionOf(v8::Local<v8::StackFrame> frame) {
  const std::pair place(frame->GetLineNumber(), frame->GetColumn());
  std::string name = textOf(isolate_, frame->GetFunctionName());
  const int namelessAt = name.empty() ? place.first : 0;
  const auto [function, isNew] = functions_.try_emplace({frame->GetScriptId(), std::move(name), namelessAt});
  if (isNew) function->second = {urlOfScript(textOf(isolate_, frame->GetScriptNameOrSourceURL())), place};
  function->second.lineAndColumn = std::min(function->second.lineAndColumn, place);
  return *function;
}

uint32_t Profiler::childOf(uint32_t parent, const Functions::value_type& function) {
  const uint32_t child = nodes_[parent].children.try_emplace(&function, nodes_.size()).first->second;
  if (child == nodes_.size()) nodes_.push_back({.function = &function});
  return child;
}

uint32_t Profiler::pseudoNode(const char* name) {
  return childOf(kRoot, *functions_.try_emplace({.name = name}).first);
}

void Profiler::addIdleTime() {
  const auto now = Clock::now();
  const auto end = paused_ ? now : std::max<Clock::time_point>(now - pulse_.sinceChange(now), resumedAt_);
  while (last_.load() + interval_ < end) add(pseudoNode("(idle)"), 0, last_.load() + interval_);
}

void Profiler::add(uint32_t node, int line, Clock::time_point time) {
  samples_.push_back({node, static_cast<uint32_t>(microseconds(time) - microseconds(last_.exchange(time)))});
  nodes_[node].hits++;
  if (line > 0) nodes_[node].hitsByLine[line]++;
}

nlohmann::json Profiler::finish() {
  using nlohmann::json;
  addIdleTime();
  // The protocol counts nodes from 1, and lines and columns of a `callFrame` from 0.
  json nodes = json::array();
  for (const Node& node : nodes_) {
    const auto& [function, place] = *node.function;
    json out{{"id", nodes.size() + 1},
             {"hitCount", node.hits},
             {"callFrame",
              {{"functionName", function.name},
               {"scriptId", std::to_string(function.script)},
               {"url", place.url},
               {"lineNumber", place.lineAndColumn.first - 1},
               {"columnNumber", place.lineAndColumn.second - 1}}}};
    for (const auto& [callee, child] : node.children) out["children"].push_back(child + 1);
    for (const auto& [line, hits] : node.hitsByLine) out["positionTicks"].push_back({{"line", line}, {"ticks", hits}});
    nodes.push_back(std::move(out));
  }
  json samples = json::array();
  json deltas = json::array();
  for (const Sample& sample : samples_) {
    samples.push_back(sample.node + 1);
    deltas.push_back(sample.microsecondsAfterLast);
  }
  return {{"nodes", std::move(nodes)},
          {"startTime", microseconds(start_)},
          {"endTime", microseconds(Clock::now())},
          {"samples", std::move(samples)},
          {"timeDeltas", std::move(deltas)}};
}

}  // namespace bulkhead
