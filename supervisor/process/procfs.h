#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

// What the kernel says of a process. Nothing is returned for one that is gone, or if we are out of descriptors.
namespace bulkhead {

struct ProcessStatus {
  /** Resident private pages, with those that it still shares with the zygote. */
  int64_t anonymousBytes;
  int64_t pageTableBytes;
  int64_t sleeps;
  int64_t preemptions;
};

/** Takes constant time. */
std::optional<ProcessStatus> readStatus(pid_t pid);

/** The part of `anonymousBytes` that other processes answer for. Walks the page tables. */
std::optional<int64_t> readInheritedBytes(pid_t pid);

/** The machine's memory, or less if this process's control group is limited. */
int64_t readMachineBytes();

}  // namespace bulkhead
