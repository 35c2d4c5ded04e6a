#pragma once

#include <cstdint>
#include <filesystem>

namespace bulkhead {

/** What this process and its children may use together. */
struct Machine {
  /** How many of them can run at one moment. */
  unsigned processors;
  /** How many processors' worth of time they get in the long run. Under a quota it need not be whole. */
  double cores;
  int64_t bytes;

  /** The hardware that this process may run on, within the limits of its control groups. */
  static Machine read();

  /** Lowers it to the limits of this process's control groups and those above them, of version 1 or 2. */
  Machine withinControlGroups(const std::filesystem::path& root = "/") const;
};

/** Throws std::runtime_error, with the cause, if limits could not be kept here. */
void requireMeasurableProcesses();

}  // namespace bulkhead
