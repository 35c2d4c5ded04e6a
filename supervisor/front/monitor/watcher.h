#pragma once

#include <map>
#include <memory>

#include "supervisor/front/monitor/census.h"

// The side of `bulkhead top`, `ps` and `kill`. Everything here throws std::runtime_error, with words for the user.
namespace bulkhead::monitor {

/** A supervisor that says nothing for this long is taken to be stopped or hung. */
constexpr std::chrono::seconds kLongestSilence{2};

/** Keeps a connection to each of this user's supervisors. */
class Watcher {
 public:
  Watcher();
  ~Watcher();

  /**
   * Asks them all at once, and returns when they have answered or nothing has come for `wait`. Those
   * that are late keep their last list, and what they still owe is taken by the next call.
   */
  Census takeCensus(Duration wait = kLongestSilence);

 private:
  class Source;

  std::map<std::string, std::unique_ptr<Source>> sources_;
};

/** What is said of an ID that names nothing. */
std::string noSuchContext(std::string_view id);

/** `command` is named in the stop line. */
void killContext(std::string_view id, const char* command);

Stack stackOf(std::string_view id);

/** Lines that are safe to show, with words in place of a stack that is empty or missing. */
std::vector<std::string> describeStack(const Stack& stack);

}  // namespace bulkhead::monitor
