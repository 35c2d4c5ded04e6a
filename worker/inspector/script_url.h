#pragma once

#include <fmt/format.h>

#include <string>

namespace bulkhead {

/** A CommonJS script is named by its path, and a debugger knows files by URL. Other names stay as they are. */
inline std::string urlOfScript(std::string_view name) {
  if (!name.starts_with('/')) return std::string(name);
  // https://url.spec.whatwg.org/#path-percent-encode-set, and what a parser would take for its own.
  constexpr std::string_view kSpecial = R"("#<>?^`{}%\)";
  std::string url = "file://";
  for (const char c : name) {
    const bool isPlain = c > ' ' && c <= '~' && !kSpecial.contains(c);
    url += isPlain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<uint8_t>(c));
  }
  return url;
}

}  // namespace bulkhead
