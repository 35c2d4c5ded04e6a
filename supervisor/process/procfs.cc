#include "supervisor/process/procfs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <kj/io.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <climits>
#include <fstream>

#include "ipc/base/bytes.h"

namespace bulkhead {
namespace {

/** More than one, since another thread may open something while the reserve is within reach. */
constexpr rlim_t kReservedDescriptors = 8;

size_t holdBackDescriptors(rlim_t count) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max - std::min(count, limit.rlim_max / 4);
  setrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_max;
}

}  // namespace

std::string readSmallFile(const std::string& path) {
  kj::AutoCloseFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (fd == nullptr && errno == EMFILE) {
    holdBackDescriptors(0);
    fd = kj::AutoCloseFd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    holdBackDescriptors(kReservedDescriptors);
  }
  std::string text;
  text.resize_and_overwrite(16 * kKiB,
                            [&](char* data, size_t size) { return std::max<ssize_t>(read(fd, data, size), 0); });
  return text;
}

std::optional<int64_t> numberAfter(std::string_view text, std::string_view label) {
  const size_t at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(std::min(text.find_first_not_of(" \t", at + label.size()), text.size()));
  int64_t value = 0;
  const auto result = std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), value);
  return result.ec == std::errc() ? std::optional(value) : std::nullopt;
}

size_t raiseDescriptorLimit() { return holdBackDescriptors(kReservedDescriptors); }

std::optional<ProcessStatus> readStatus(pid_t pid) {
  const std::string text = readSmallFile(fmt::format("/proc/{}/status", pid));
  const auto anonymous = numberAfter(text, "\nRssAnon:");
  if (!anonymous) return std::nullopt;
  return ProcessStatus{.anonymousBytes = *anonymous * 1024,
                       .pageTableBytes = numberAfter(text, "\nVmPTE:").value_or(0) * 1024,
                       .sleeps = numberAfter(text, "\nvoluntary_ctxt_switches:").value_or(0),
                       .preemptions = numberAfter(text, "\nnonvoluntary_ctxt_switches:").value_or(0)};
}

bool isRunnable(pid_t pid) {
  const std::string text = readSmallFile(fmt::format("/proc/{}/stat", pid));
  // The state follows the program's name, which is in brackets.
  const size_t nameEnd = text.rfind(')');
  return nameEnd != std::string::npos && text.compare(nameEnd, 3, ") R") == 0;
}

Duration readWaitForCores(pid_t pid) {
  return Duration(numberAfter(readSmallFile(fmt::format("/proc/{}/schedstat", pid)), " ").value_or(0));
}

Duration readBusyTime() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return {};
  // Only the idle time is measured. The rest is sampled, and a process that sleeps at each sample is missed.
  const Duration now = Clock::now().time_since_epoch();
  const Duration unit = Duration(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK);
  Duration busy{};
  std::ifstream file("/proc/stat");
  for (std::string name; file >> name && name.starts_with("cpu"); file.ignore(INT_MAX, '\n')) {
    std::array<int64_t, 5> times{};
    for (int64_t& time : times) file >> time;
    const auto [user, nice, system, idle, awaitingDisk] = times;
    const auto core = numberAfter(name, "cpu");
    if (core && CPU_ISSET(*core, &allowed)) busy += now - ((idle + awaitingDisk) * unit);
  }
  return busy;
}

std::optional<int64_t> readInheritedBytes(pid_t pid, Sharing sharing) {
  const std::string text = readSmallFile(fmt::format("/proc/{}/smaps_rollup", pid));
  const auto all = numberAfter(text, "\nAnonymous:");
  auto own = numberAfter(text, "\nPss_Anon:");
  // That also counts shared memory that only this process has touched, so either figure may be the closer.
  if (own && sharing == Sharing::kFree) own = std::min(*own, numberAfter(text, "\nPrivate_Dirty:").value_or(*own));
  return all && own ? std::optional((*all - *own) * 1024) : std::nullopt;
}

}  // namespace bulkhead
