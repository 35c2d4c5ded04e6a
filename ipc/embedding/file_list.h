#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/base/bytes.h"

// A sandbox's files in one memfd, between a host and its supervisor: each name and contents, after its size.
namespace bulkhead::ipc {

struct ListedFile {
  std::string_view name;
  std::string_view contents;
};

/** What goes before the contents of a file. */
inline std::string headOfListedFile(std::string_view name, uint64_t bytes) {
  const uint64_t nameBytes = name.size();
  return std::string(asText(bytesOf(nameBytes))).append(name).append(asText(bytesOf(bytes)));
}

/** Nothing if it is cut short. */
inline std::optional<std::vector<ListedFile>> parseFileList(std::string_view list) {
  const auto take = [&list](std::string_view& part) {
    uint64_t size = 0;
    if (list.size() < sizeof size) return false;
    std::memcpy(&size, list.data(), sizeof size);
    list.remove_prefix(sizeof size);
    part = list.substr(0, size);
    list.remove_prefix(part.size());
    return part.size() == size;
  };
  std::vector<ListedFile> files;
  while (!list.empty()) {
    ListedFile& file = files.emplace_back();
    if (!take(file.name) || !take(file.contents)) return std::nullopt;
  }
  return files;
}

}  // namespace bulkhead::ipc
