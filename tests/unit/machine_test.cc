// Control groups, as a tree of plain files. tests/systems tries real ones.
#include "supervisor/process/machine.h"

#include <gtest/gtest.h>

#include <fstream>
#include <map>

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

constexpr Machine kHardware{.processors = 64, .cores = 64, .bytes = 1'000'000};

/** The cores and bytes, for a process with that /proc/self/cgroup, and those files in /sys/fs/cgroup. */
std::pair<double, int64_t> shareWith(const char* membership, const std::map<std::string, std::string>& files) {
  std::string root = fs::temp_directory_path() / "bulkhead-cgroups-XXXXXX";
  EXPECT_NE(mkdtemp(root.data()), nullptr);
  const auto write = [&](const fs::path& path, const std::string& text) {
    fs::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text << '\n';
  };
  write("proc/self/cgroup", membership);
  for (const auto& [path, text] : files) write("sys/fs/cgroup/" + path, text);
  const Machine share = kHardware.withinControlGroups(root);
  fs::remove_all(root);
  return {share.cores, share.bytes};
}

std::pair<double, int64_t> share(double cores, int64_t bytes) { return {cores, bytes}; }

TEST(Machine, TheTightestGroupOnTheWayUpCounts) {
  EXPECT_EQ(shareWith("0::/pods/a:b/c", {{"pods/cpu.max", "800000 100000"},
                                         {"pods/a:b/cpu.max", "25000 50000"},
                                         {"pods/a:b/c/cpu.max", "max 100000"},
                                         {"pods/other/cpu.max", "1000 100000"},
                                         {"pods/memory.max", "5000"},
                                         {"pods/a:b/c/memory.max", "7000"}}),
            share(0.5, 5000));
  EXPECT_EQ(shareWith("0::/", {{"cpu.max", "150000 100000"}, {"memory.max", "max"}}), share(1.5, kHardware.bytes));
}

TEST(Machine, VersionOneHasATreeForEachController) {
  const char* membership = "5:cpuset:/other\n4:memory:/m\n3:cpuacct,cpu:/c\n1:name=systemd:/other\n0::/other";
  EXPECT_EQ(shareWith(membership, {{"cpu/cpu.cfs_quota_us", "-1"},
                                   {"cpu/c/cpu.cfs_quota_us", "200000"},
                                   {"cpu/c/cpu.cfs_period_us", "100000"},
                                   {"memory/memory.limit_in_bytes", "9223372036854771712"},
                                   {"memory/m/memory.limit_in_bytes", "4096"}}),
            share(2, 4096));
}

TEST(Machine, AContainerMayHaveItsOwnGroupAtTheTop) {
  EXPECT_EQ(shareWith("4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc", {{"cpu/cpu.cfs_quota_us", "300000"},
                                                                          {"cpu/cpu.cfs_period_us", "100000"},
                                                                          {"memory/memory.limit_in_bytes", "8192"}}),
            share(3, 8192));
}

TEST(Machine, VersionOneTellsOfAMemoryLimitAboveTheContainer) {
  const char* stat = "cache 1\nhierarchical_memory_limit 8192\nhierarchical_memsw_limit 16384";
  EXPECT_EQ(shareWith("4:memory:/task/abc",
                      {{"memory/memory.limit_in_bytes", "9223372036854771712"}, {"memory/memory.stat", stat}}),
            share(kHardware.cores, 8192));
}

TEST(Machine, NoGroupGivesMoreThanTheHardware) {
  const auto all = share(kHardware.cores, kHardware.bytes);
  EXPECT_EQ(shareWith("0::/", {{"cpu.max", "9900000 100000"}, {"memory.max", "2000000"}}), all);
  EXPECT_EQ(shareWith("", {}), all);
  EXPECT_EQ(shareWith("nonsense", {{"cpu.max", "100000 0"}, {"memory.max", ""}}), all);
}

}  // namespace
}  // namespace bulkhead
