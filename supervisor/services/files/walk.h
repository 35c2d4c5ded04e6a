#pragma once

#include <cstdint>
#include <functional>
#include <string>

// Following the links in a path, at a cost that no script can drive up.
namespace bulkhead::files {

/** The most names that one path may lead through, those in its links' targets included. */
constexpr int kMaxSteps = 512;

enum class LastLink : uint8_t { kFollow, kKeep };

struct Walker {
  /** Whether a link may be read at a path. If not, it may replace the path by another. */
  std::function<bool(std::string&)> mayLook = [](std::string& /*path*/) { return true; };
  /** Told where each link is, before it is followed. */
  std::function<void(const std::string&)> onLink = [](const std::string& /*path*/) {};

  /**
   * Where `path` leads from the folder `start`. What does not exist is taken at its word.
   * Throws Error with ELOOP after 40 links, and with ENAMETOOLONG after `kMaxSteps` names.
   */
  std::string walk(const std::string& start, std::string path, LastLink last = LastLink::kFollow) const;
};

/** Empty unless the descriptor is that of a link itself. */
std::string targetOf(int link);

}  // namespace bulkhead::files
