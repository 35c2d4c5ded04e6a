#include "supervisor/services/grants/paths.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

/** /proc/PID would show the supervisor's own environment and memory, and other tabs'. */
bool isOfProcess(std::string_view path) {
  constexpr std::string_view kProc = "/proc/";
  return path.starts_with(kProc) && path.size() > kProc.size() && std::isdigit(path[kProc.size()]) != 0;
}

}  // namespace

bool isWithin(std::string_view folder, std::string_view path) {
  return path.starts_with(folder) && (folder == "/" || path.size() == folder.size() || path[folder.size()] == '/');
}

std::string normalPath(const std::string& cwd, const std::string& path) {
  const std::string whole = path.starts_with('/') ? path : cwd + "/" + path;
  std::string normal;
  for (const auto part : std::views::split(whole, '/')) {
    const std::string_view name(part);
    if (name == "..") {
      if (!normal.empty()) normal.resize(normal.rfind('/'));
    } else if (!name.empty() && name != ".") {
      normal.append("/").append(name);
    }
  }
  return normal.empty() ? "/" : normal;
}

void PathRules::add(const std::string& path) {
  const std::string cwd = fs::current_path();
  const std::string spelled = normalPath(cwd, path);
  std::error_code error;
  const std::string real = fs::weakly_canonical(spelled, error);
  grants.push_back({.spelled = spelled, .real = error ? spelled : normalPath(cwd, real)});
}

bool PathRules::covers(std::string_view real) const {
  return !isOfProcess(real) &&
         std::ranges::any_of(grants, [&](const Grant& grant) { return isWithin(grant.real, real); });
}

std::string PathRules::unalias(const std::string& path) const {
  for (const auto& [spelled, real] : grants) {
    if (spelled != real && isWithin(spelled, path)) return normalPath("/", real + path.substr(spelled.size()));
  }
  return path;
}

}  // namespace bulkhead
