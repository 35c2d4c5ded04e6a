// https://docs.kernel.org/admin-guide/cgroup-v2.html, and cgroups(7) for /proc/self/cgroup.
#include "supervisor/process/machine.h"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>
#include <vector>

#include "ipc/base/architecture.h"
#include "ipc/base/bytes.h"
#include "supervisor/process/procfs.h"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

struct Groups {
  bool isVersion1 = false;
  /** The process's own, and each above it. */
  std::vector<fs::path> folders;
};

/** A container may have its own group mounted as the top one, and then the folders below that do not exist. */
Groups groupsOf(std::string_view controller, std::string_view membership, const fs::path& mounts) {
  Groups groups;
  fs::path group;
  for (const auto part : std::views::split(membership, '\n')) {
    // NUMBER:CONTROLLER,...:PATH, with no controller for version 2.
    const std::string_view line(part);
    const size_t start = line.find(':') + 1;
    const size_t end = line.find(":/", start);
    if (end == std::string_view::npos) continue;
    groups.isVersion1 = std::ranges::any_of(std::views::split(line.substr(start, end - start), ','),
                                            [&](auto name) { return std::string_view(name) == controller; });
    if (groups.isVersion1 || start == end) group = line.substr(end + 2);
    if (groups.isVersion1) break;
  }
  groups.folders.push_back(groups.isVersion1 ? mounts / controller : mounts);
  for (const fs::path& name : group) groups.folders.push_back(groups.folders.back() / name);
  return groups;
}

/** Nothing for "max" and -1, which both mean that there is no limit. */
std::optional<int64_t> limitIn(std::string_view text, std::string_view after = "") {
  const auto number = numberAfter(text, after);
  return number > 0 ? number : std::nullopt;
}

std::optional<double> readCpuQuota(const fs::path& folder, bool isVersion1) {
  const std::string text = readSmallFile(folder / (isVersion1 ? "cpu.cfs_quota_us" : "cpu.max"));
  const auto quota = limitIn(text);
  if (!quota) return std::nullopt;
  const auto period = isVersion1 ? limitIn(readSmallFile(folder / "cpu.cfs_period_us")) : limitIn(text, " ");
  return period.transform([&](int64_t length) { return static_cast<double>(*quota) / static_cast<double>(length); });
}

std::optional<int64_t> readMemoryLimit(const fs::path& folder, bool isVersion1) {
  if (!isVersion1) return limitIn(readSmallFile(folder / "memory.max"));
  // This one also knows the groups above a container's, such as its pod's, which are not mounted there.
  const auto tightest = limitIn(readSmallFile(folder / "memory.stat"), "hierarchical_memory_limit");
  return tightest ? tightest : limitIn(readSmallFile(folder / "memory.limit_in_bytes"));
}

}  // namespace

Machine Machine::read() {
  cpu_set_t allowed;
  const auto count = static_cast<unsigned>(
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN));
  const Machine hardware{.processors = count,
                         .cores = static_cast<double>(count),
                         .bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
  return hardware.withinControlGroups();
}

Machine Machine::withinControlGroups(const fs::path& root) const {
  const std::string membership = readSmallFile(root / "proc/self/cgroup");
  const fs::path mounts = root / "sys/fs/cgroup";
  Machine share = *this;
  const Groups cpu = groupsOf("cpu", membership, mounts);
  for (const fs::path& folder : cpu.folders) {
    share.cores = std::min(share.cores, readCpuQuota(folder, cpu.isVersion1).value_or(cores));
  }
  const Groups memory = groupsOf("memory", membership, mounts);
  for (const fs::path& folder : memory.folders) {
    share.bytes = std::min(share.bytes, readMemoryLimit(folder, memory.isVersion1).value_or(bytes));
  }
  return share;
}

void requireMeasurableProcesses() {
  const auto refuse = [](std::string_view cause) {
    throw std::runtime_error(fmt::format("no script can run here, since its memory could not be measured: {}", cause));
  };
  if (const size_t bytes = sysconf(_SC_PAGESIZE); bytes != kPageBytes) {
    refuse(fmt::format("the kernel has pages of {} bytes, and this build counts in {}", bytes, kPageBytes));
  }
  std::error_code error;
  const fs::path self = fs::read_symlink("/proc/self", error);
  if (self != std::to_string(getpid())) refuse("/proc is not mounted, or is that of another PID namespace");
  if (!readStatus(getpid())) refuse("/proc/PID/status has no RssAnon, which Linux has and an emulation of it may lack");
}

}  // namespace bulkhead
