#pragma once

#include <array>
#include <list>

#include "bulkhead/types.h"

namespace bulkhead::core {

/** The logs of one call: counted against its limit, and kept in case it fails. */
class Transcript {
 public:
  static bool isLevel(std::string_view name);

  void begin(double maxBytes) { bytesLeft_ = leftoverBytesLeft_ = maxBytes; }

  /** Each line counts with its newline. False, from then on, once the limit is passed. */
  bool add(std::string_view level, std::string_view text);

  /** A line that an earlier call's code wrote. These have a limit of their own, and past it are left out. */
  bool addLeftover(std::string_view level, std::string_view text);

  /** As `add`, for what workers write, which is cut into lines for `takeWorkerLine`. */
  bool addWorkerOutput(bool isError, std::string_view text);
  /** A line that has no newline is one now. */
  void endWorkerLines();
  bool hasWorkerLine() const { return !workerLines_.empty(); }
  Log takeWorkerLine();

  std::vector<Log> take();
  void clear();

 private:
  bool charge(size_t bytes);
  void keep(std::string_view level, std::string_view text);

  double bytesLeft_ = 0;
  double leftoverBytesLeft_ = 0;
  std::vector<Log> kept_;
  size_t keptBytes_ = 0;
  size_t linesLeftOut_ = 0;

  /** Runs of whole lines, which are split as they are taken: a short line costs more than its bytes. */
  std::list<Log> workerLines_;
  size_t taken_ = 0;
  /** For stdout and stderr. */
  std::array<std::string, 2> unfinished_;
};

}  // namespace bulkhead::core
