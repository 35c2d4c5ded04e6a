#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "ipc/base/bytes.h"
#include "ipc/base/system.h"
#include "ipc/vocabulary.enums.h"

namespace bulkhead {

constexpr int64_t kSmallestMemory = 4 * kMiB;

using ipc::Limit;

/** A value, or none, for each limit of vocabulary.capnp. Times are held in nanoseconds, and sizes in bytes. */
class Limits {
 public:
  /** Each is zero for none, or else positive. */
  static Limits of(const ipc::LimitValues& values);
  ipc::LimitValues values() const;

  std::optional<int64_t> amount(Limit limit) const { return amounts_.at(std::to_underlying(limit)); }
  std::optional<Duration> time(Limit limit) const {
    return amount(limit).transform([](int64_t nanoseconds) { return Duration(nanoseconds); });
  }
  void set(Limit limit, std::optional<int64_t> amount) { amounts_.at(std::to_underlying(limit)) = amount; }

  /** The lower of each. */
  Limits cappedBy(const Limits& caps) const;

 private:
  std::array<std::optional<int64_t>, ipc::kLimits.size()> amounts_{};
};

/** Ends `what` happened with the limit's name: its option on the command line, or else its key in `limits`. */
std::string blameLimit(Limit limit, std::string_view what, bool byOption);

/** As the command line would take them: "300ms", "64M". */
std::string formatDuration(Duration duration);
std::string formatSize(int64_t bytes);

/** Both throw std::invalid_argument, with what is expected. */
Duration parseDuration(std::string_view text);
int64_t parseSize(std::string_view text);

}  // namespace bulkhead
