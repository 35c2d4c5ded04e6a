#include "ipc/context/vitals.h"

#include <gtest/gtest.h>

#include <memory>

namespace bulkhead::ipc {
namespace {

using namespace std::chrono_literals;

TEST(Vitals, CollectingTimeGrowsOnlyDuringCollections) {
  const auto vitals = std::make_unique<Vitals>();
  EXPECT_EQ(vitals->collectingTime(5ms), 0ms);
  vitals->toggleCollecting(10ms);
  EXPECT_EQ(vitals->collectingTime(12ms), 2ms);
  vitals->toggleCollecting(13ms);
  EXPECT_EQ(vitals->collectingTime(19ms), 3ms);
  vitals->toggleCollecting(20ms);
  EXPECT_EQ(vitals->collectingTime(24ms), 7ms);
}

TEST(Vitals, CollectingTimeStaysWithinTheCpuTimeWhateverIsWritten) {
  const auto vitals = std::make_unique<Vitals>();
  vitals->collectingNs = INT64_MAX;
  EXPECT_EQ(vitals->collectingTime(5ms), 5ms);
  vitals->collectingNs = INT64_MIN;
  EXPECT_EQ(vitals->collectingTime(5ms), 0ms);
}

}  // namespace
}  // namespace bulkhead::ipc
