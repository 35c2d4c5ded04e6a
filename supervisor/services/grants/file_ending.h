#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>

namespace bulkhead {

/** A file's extension in small letters, since some systems save MAIN.JS. */
inline std::string endingOf(const std::filesystem::path& file) {
  std::string ending = file.extension();
  for (char& letter : ending) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return ending;
}

inline bool hasCodeEnding(const std::filesystem::path& file) {
  static constexpr std::array<std::string_view, 7> kEndings{".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".wasm"};
  return std::ranges::contains(kEndings, endingOf(file));
}

}  // namespace bulkhead
