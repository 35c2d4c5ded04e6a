#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

namespace bulkhead {

constexpr const char* kOutsideImports = "it is outside the folders that --imports names, and what --allow-read grants";

/** How a file was reached. A link in a `node_modules` shows that its target is a package. */
enum class Route : uint8_t { kDirect, kPackageLink };

/** Which files a tab may load as code. All paths are absolute, with links resolved. */
struct ImportPolicy {
  /** The tab's script, at and above which `node_modules` is open. */
  std::filesystem::path tabScript{};
  /** The same, or the script of a worker that was given other imports than its owner's. */
  std::filesystem::path script{};
  /** The `--imports` folders. */
  std::vector<std::filesystem::path> folders{};
  /** The scripts of all the run's tabs. */
  std::shared_ptr<const std::unordered_set<std::string>> tabScripts{};

  /** Empty if `file` may be imported. Otherwise why not, and which option changes that. */
  std::string refusalOf(const std::filesystem::path& file, Route route = Route::kDirect) const;

  /** Whether `file` is in a `node_modules` at or above the tab's script, or in one that `folders` reach. */
  bool isInPackages(std::string_view file) const;
};

/** A script's own folder, unless that is a place where unrelated files gather. */
std::vector<std::filesystem::path> defaultImportFolders(const std::filesystem::path& script);

}  // namespace bulkhead
