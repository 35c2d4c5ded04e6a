#include "supervisor/imports/policy.h"

#include <algorithm>
#include <array>
#include <optional>

#include "supervisor/imports/ending.h"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

/** The part of `file` below `folder`, with a slash before each name. */
std::optional<std::string_view> below(const fs::path& folder, const fs::path& file) {
  const std::string_view prefix = folder.has_relative_path() ? std::string_view(folder.native()) : "";
  std::string_view rest = file.native();
  if (!rest.starts_with(prefix)) return std::nullopt;
  rest.remove_prefix(prefix.size());
  return rest.starts_with('/') ? std::optional(rest) : std::nullopt;
}

bool isInPackagesOf(const fs::path& script, const fs::path& file) {
  for (fs::path folder = script; folder.has_relative_path();) {
    folder = folder.parent_path();
    if (below(folder / "node_modules", file)) return true;
  }
  return false;
}

bool isCode(const fs::path& file) {
  static constexpr std::array<std::string_view, 5> kExtensions{".js", ".mjs", ".cjs", ".ts", ".wasm"};
  return std::ranges::contains(kExtensions, endingOf(file));
}

bool isHome(const fs::path& folder) {
  std::error_code ignored;
  const char* home = std::getenv("HOME");
  return folder == "/root" || folder.parent_path() == "/home" ||
         (home != nullptr && fs::equivalent(folder, home, ignored));
}

}  // namespace

std::string ImportPolicy::refusalOf(const fs::path& file) const {
  if (file == script || isInPackagesOf(tabScript, file)) return "";
  std::string refusal = kOutsideImports;
  for (const auto& folder : folders) {
    const auto rest = below(folder, file);
    if (!rest) continue;
    if (rest->contains("/.")) {
      refusal = "--imports does not reach names that start with a dot; --allow-read does";
    } else if (!isCode(file)) {
      refusal = "--imports reaches only .js, .mjs, .cjs, .ts and .wasm files; --allow-read reaches any";
    } else if (tabScripts && tabScripts->contains(file)) {
      refusal = "--imports does not reach the script of another tab; --allow-read does";
    } else {
      return "";
    }
  }
  return refusal;
}

std::vector<fs::path> defaultImportFolders(const fs::path& script) {
  const fs::path folder = script.parent_path();
  std::error_code error;
  const bool worldWritable = (fs::status(folder, error).permissions() & fs::perms::others_write) != fs::perms::none;
  if (!folder.has_relative_path() || worldWritable || isHome(folder)) return {};
  return {folder};
}

}  // namespace bulkhead
