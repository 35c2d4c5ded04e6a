#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "ipc/base/system.h"

// What the kernel says of a process. Nothing is returned for one that is gone.
namespace bulkhead {

/**
 * Lets this process open as many descriptors as it may, and returns the hard limit. A few are held back
 * for the readers below: a tab that uses up the rest must not blind its memory limit.
 */
size_t raiseDescriptorLimit();

/** One of the kernel's. Empty on any failure. */
std::string readSmallFile(const std::string& path);

/** The number after the first `label`. */
std::optional<int64_t> numberAfter(std::string_view text, std::string_view label);

struct ProcessStatus {
  /** Resident private pages, with those that it still shares with the zygote. */
  int64_t anonymousBytes;
  int64_t pageTableBytes;
  int64_t sleeps;
  int64_t preemptions;
};

/** Takes constant time. */
std::optional<ProcessStatus> readStatus(pid_t pid);

/** Whether it runs, or waits for a core. */
bool isRunnable(pid_t pid);
/** The sum of its waits for a core, without one that it is in now. */
Duration readWaitForCores(pid_t pid);
/** A sum over the cores that this process may use, which grows while they are not idle. It is exact to 10 ms each. */
Duration readBusyTime();

/** What a process pays for a page that it shares with others. */
enum class Sharing : uint8_t { kProportional, kFree };

/** The part of `anonymousBytes` that other processes answer for. Walks the page tables. */
std::optional<int64_t> readInheritedBytes(pid_t pid, Sharing sharing);

}  // namespace bulkhead
