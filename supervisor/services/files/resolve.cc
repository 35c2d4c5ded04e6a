#include "supervisor/services/files/resolve.h"

#include <fmt/format.h>

#include <climits>

#include "supervisor/services/files/system.h"

namespace bulkhead::files {
namespace {

std::string unalias(const Permissions& permissions, const std::string& path) {
  std::string real = permissions.read.unalias(path);
  return real != path ? real : permissions.write.unalias(path);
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
  const auto mayLook = [&](std::string& next) {
    if (isGranted(permissions, next, Need::kEither)) return true;
    next = unalias(permissions, next);
    return false;
  };
  std::string real = Walker{.mayLook = mayLook}.walk(scope.cwd, path, last);
  if (isGranted(permissions, real, need)) return real;
  const bool lacksWrite = need == Need::kWrite || (need == Need::kBoth && !permissions.write.covers(real));
  throw Error(EACCES, fmt::format("it is outside what --allow-{} grants", lacksWrite ? "write" : "read"));
}

}  // namespace bulkhead::files
