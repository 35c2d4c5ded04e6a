#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ipc/base/bytes.h"
#include "ipc/base/system.h"

namespace bulkhead {

constexpr int64_t kSmallestMemory = 4 * kMiB;

/** What a context and its workers may use together. Only `block` is for the context alone. */
struct Limits {
  std::optional<Duration> cpu{};
  std::optional<Duration> wall{};
  std::optional<Duration> block{};
  std::optional<int64_t> memory{};
};

/** As the command line would take them: "300ms", "64M". */
std::string formatDuration(Duration duration);
std::string formatSize(int64_t bytes);

/** Both throw std::invalid_argument, with what is expected. */
Duration parseDuration(std::string_view text);
int64_t parseSize(std::string_view text);

}  // namespace bulkhead
