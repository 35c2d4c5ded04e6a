#pragma once

#include <bulkhead/bulkhead.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <thread>

namespace bulkhead::inline client {

inline void PrintTo(Reason reason, std::ostream* out) { *out << toString(reason); }
inline void PrintTo(const Log& log, std::ostream* out) { *out << log.level << ": " << log.text; }

}  // namespace bulkhead::inline client

namespace bulkhead::tests {

using namespace std::chrono_literals;
using Logs = std::vector<Log>;

/** The exception that `action` must throw. */
template <typename Error = SandboxError, typename Action>
Error thrownBy(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error("nothing was thrown");
}

template <typename T>
SandboxError failureOf(std::future<T> future) {
  return thrownBy([&] { future.get(); });
}

inline testing::AssertionResult has(std::string_view text, std::string_view part) {
  if (text.contains(part)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << text << "\" lacks \"" << part << '"';
}

/** The case's own time limit ends a wait that is in vain. */
template <typename Condition>
void waitUntil(Condition condition) {
  while (!condition()) std::this_thread::sleep_for(1ms);
}

inline size_t openDescriptors() { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); }

/** Lets a test wait until a script has got as far as `host.reached()`. */
class Milestone {
 public:
  HostFunctions::value_type function() {
    return {"reached", [this](const Arguments&) { return isReached_ = true; }};
  }
  void await() {
    waitUntil([this] { return isReached_.load(); });
  }

 private:
  std::atomic<bool> isReached_ = false;
};

class WithRuntime : public testing::Test {
 protected:
  Runtime runtime_ = Runtime::start();
};

}  // namespace bulkhead::tests
