#pragma once

#include <filesystem>
#include <string>

namespace bulkhead {

/** A file's extension in small letters, since some systems save MAIN.JS. */
inline std::string endingOf(const std::filesystem::path& file) {
  std::string ending = file.extension();
  for (char& letter : ending) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return ending;
}

}  // namespace bulkhead
