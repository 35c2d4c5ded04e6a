#include "supervisor/services/grants/import_policy.h"

#include <algorithm>
#include <optional>

#include "supervisor/services/grants/file_ending.h"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPackages = "/node_modules/";

/** The part of `file` below `folder`, with a slash before each name. */
std::optional<std::string_view> below(std::string_view folder, std::string_view file) {
  if (folder == "/") folder = "";
  if (!file.starts_with(folder)) return std::nullopt;
  file.remove_prefix(folder.size());
  return file.starts_with('/') ? std::optional(file) : std::nullopt;
}

bool isHome(const fs::path& folder) {
  std::error_code ignored;
  const char* home = std::getenv("HOME");
  return folder == "/root" || folder.parent_path() == "/home" ||
         (home != nullptr && fs::equivalent(folder, home, ignored));
}

}  // namespace

bool ImportPolicy::isInPackages(std::string_view file) const {
  const size_t at = file.find(kPackages);
  if (at == std::string_view::npos) return false;
  const std::string_view holder = file.substr(0, at);
  const auto reaches = [&](const fs::path& folder) {
    const auto rest = below(folder.native(), file);
    // Only inside node_modules do names that start with a dot hold packages.
    return rest && !holder.substr(std::min(file.size() - rest->size(), at)).contains("/.");
  };
  if (below(holder, tabScript.native())) return true;
  return std::ranges::any_of(folders, reaches) && !(tabScripts && tabScripts->contains(std::string(file)));
}

std::string ImportPolicy::refusalOf(const fs::path& file, Route route) const {
  if (file.native() == script.native() || isInPackages(file.native())) return "";
  // The script's own package.json stays hidden, also if a workspace links to it.
  const bool describesPackage = route == Route::kPackageLink && file.filename() == "package.json" &&
                                !below(file.parent_path().native(), tabScript.native());
  std::string refusal = kOutsideImports;
  for (const auto& folder : folders) {
    const auto rest = below(folder.native(), file.native());
    if (!rest) continue;
    if (rest->contains("/.")) {
      refusal = "--imports does not reach names that start with a dot; --allow-read does";
    } else if (!hasCodeEnding(file) && !describesPackage) {
      refusal = "--imports reaches only .js, .mjs, .cjs, .ts, .mts, .cts and .wasm files; --allow-read reaches any";
      if (!file.has_extension()) refusal += ". Has its ending been left out?";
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
