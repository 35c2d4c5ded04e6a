#include "supervisor/files/resolve.h"

#include <fmt/format.h>

#include <climits>

#include "supervisor/files/system.h"

namespace bulkhead::files {
namespace {

/** As in the kernel. */
constexpr int kMaxLinks = 40;
/** Each step costs as much as the path is long, so a crafted one must not get many. */
constexpr int kMaxSteps = 512;

std::string unalias(const Permissions& permissions, const std::string& path) {
  std::string real = permissions.read.unalias(path);
  return real != path ? real : permissions.write.unalias(path);
}

std::string walk(const Scope& scope, const std::string& path, LastLink last) {
  const Permissions& permissions = *scope.permissions;
  std::string done = path.starts_with('/') ? "/" : scope.cwd;
  std::string rest = path;
  int links = 0;
  int steps = 0;
  for (size_t at = 0; at < rest.size();) {
    const std::string name = rest.substr(at, rest.find('/', at) - at);
    at += name.size() + 1;
    if (name == "..") done.resize(std::max<size_t>(done.rfind('/'), 1));
    if (name.empty() || name == "." || name == "..") continue;
    if (++steps > kMaxSteps) throw Error(ENAMETOOLONG);

    std::string next = fmt::format("{}/{}", done == "/" ? "" : done, name);
    if (!isGranted(permissions, next, Need::kEither)) {
      done = unalias(permissions, next);
      continue;
    }
    const bool isLast = rest.find_first_not_of('/', at) == std::string::npos;
    const std::string target = isLast && last == LastLink::kKeep ? "" : targetOf(next);
    if (target.empty()) {
      done = std::move(next);
      continue;
    }
    if (++links > kMaxLinks) throw Error(ELOOP);
    if (target.starts_with('/')) done = "/";
    rest = fmt::format("{}/{}", target, isLast ? "" : rest.substr(at));
    at = 0;
  }
  return done;
}

}  // namespace

bool isGranted(const Permissions& permissions, const std::string& real, Need need) {
  const bool read = need != Need::kWrite && permissions.read.covers(real);
  const bool write = need != Need::kRead && permissions.write.covers(real);
  return need == Need::kBoth ? read && write : read || write;
}

std::optional<std::string> resolveByName(const Scope& scope, const std::string& path, Need need) {
  if (path.empty() || path.size() >= PATH_MAX || path.contains("..") || path.contains('\0')) return std::nullopt;
  std::string normal = normalPath(scope.cwd, path);
  return isGranted(*scope.permissions, normal, need) ? std::optional(std::move(normal)) : std::nullopt;
}

std::string resolve(const Scope& scope, const std::string& path, Need need, LastLink last) {
  if (path.empty() || path.contains('\0')) throw Error(ENOENT);
  if (path.size() >= PATH_MAX) throw Error(ENAMETOOLONG);
  if (const auto plain = resolveByName(scope, path, need)) {
    const int flags = O_PATH | (last == LastLink::kKeep ? O_NOFOLLOW : 0);
    if (openWithoutLinks(*plain, flags) != nullptr || errno != ELOOP) return *plain;
  }
  const Permissions& permissions = *scope.permissions;
  std::string real = walk(scope, path, last);
  if (isGranted(permissions, real, need)) return real;
  const bool lacksWrite = need == Need::kWrite || (need == Need::kBoth && !permissions.write.covers(real));
  throw Error(EACCES, fmt::format("it is outside what --allow-{} grants", lacksWrite ? "write" : "read"));
}

std::string targetOf(const std::string& real) {
  auto link = openWithoutLinks(real, O_PATH | O_NOFOLLOW);
  std::array<char, PATH_MAX> target;
  const ssize_t size = link != nullptr ? readlinkat(link, "", target.data(), target.size()) : 0;
  return {target.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

}  // namespace bulkhead::files
