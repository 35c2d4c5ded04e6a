#pragma once

#include <v8-isolate.h>

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "ipc/context/pulse.h"

namespace bulkhead {

/**
 * Records a CPU profile for as long as it lives. V8's own profiler needs a thread, which no context may
 * start. Here a timer signal asks for an interrupt, and the interrupt notes the stack.
 */
class Profiler {
 public:
  Profiler(v8::Isolate* isolate, const ipc::Pulse& pulse, Duration interval);
  ~Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;

  /** For the signal handler. */
  bool wantsSample();
  void sampleIfWanted();

  /** The time that a debugger holds the script counts as idle. */
  void setPaused(bool paused);

  /** https://chromedevtools.github.io/devtools-protocol/v8/Profiler/#type-Profile */
  nlohmann::json finish();

 private:
  /** A frame does not say where its function starts, so one without a name is told apart by its line. */
  struct Function {
    int script = 0;
    std::string name;
    int namelessAt = 0;

    auto operator<=>(const Function&) const = default;
  };
  struct Place {
    std::string url{};
    /** The first that a sample has seen, from 1. */
    std::pair<int, int> lineAndColumn{};
  };
  using Functions = std::map<Function, Place>;
  struct Node {
    const Functions::value_type* function;
    std::map<const Functions::value_type*, uint32_t> children{};
    uint32_t hits = 0;
    std::map<int, uint32_t> hitsByLine{};
  };
  struct Sample {
    uint32_t node;
    uint32_t microsecondsAfterLast;
  };

  uint32_t childOf(uint32_t parent, const Functions::value_type& function);
  uint32_t pseudoNode(const char* name);
  const Functions::value_type& functionOf(v8::Local<v8::StackFrame> frame);
  void addIdleTime();
  void add(uint32_t node, int line, Clock::time_point time);

  v8::Isolate* isolate_;
  const ipc::Pulse& pulse_;
  Duration interval_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point resumedAt_ = start_;
  std::atomic<Clock::time_point> last_ = start_;
  std::atomic<bool> wanted_ = false;
  std::atomic<bool> paused_ = false;
  Functions functions_;
  std::vector<Node> nodes_;
  std::vector<Sample> samples_;
};

}  // namespace bulkhead
