#include "supervisor/services/imports/packages.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

namespace bulkhead {
namespace {

namespace fs = std::filesystem;
using files::Operation;

const std::string kRoot = "/node_modules";
const std::string kStore = kRoot + "/.store";

/** "name" or "@scope/name". */
bool isPackageName(std::string_view name) {
  const bool isScoped = name.starts_with('@');
  return !name.empty() && std::ranges::count(name, '/') == (isScoped ? 1 : 0) && !name.starts_with('.') &&
         !name.contains("/.") && !name.ends_with('/') && !name.contains('\0');
}

std::optional<PathRules::Grant> findPackage(fs::path from, const std::string& name) {
  for (;; from = from.parent_path()) {
    std::error_code error;
    const fs::path spelled = from / "node_modules" / name;
    const fs::path real = fs::canonical(spelled, error);
    if (!error && fs::is_directory(real, error)) return PathRules::Grant{.spelled = spelled, .real = real};
    if (!from.has_relative_path()) return std::nullopt;
  }
}

std::vector<std::string> dependenciesOf(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  if (!fs::is_regular_file(folder + "/package.json", error)) return names;
  const auto package =
      nlohmann::json::parse(std::ifstream(folder + "/package.json"), nullptr, /*allow_exceptions=*/false);
  for (const char* field : {"dependencies", "optionalDependencies", "peerDependencies"}) {
    const auto listed = package.find(field);
    if (listed == package.end() || !listed->is_object()) continue;
    for (const auto& entry : listed->items()) {
      if (isPackageName(entry.key())) names.push_back(entry.key());
    }
  }
  return names;
}

Code notAllowed(const std::string& path) {
  return std::unexpected(CodeFailure{.kind = Fault::NOT_ALLOWED,
                                     .message = fmt::format("Cannot load {}: it is not in packages.allow", path)});
}

Code inStore(Code code) {
  if (code) code->path.insert(0, kStore);
  return code;
}

files::OperationResult statusOf(mode_t type) {
  struct statx status{};
  status.stx_mode = type | 0555;
  status.stx_nlink = 1;
  return {.data = files::describe(status)};
}

}  // namespace

ipc::Result<std::shared_ptr<const Packages>> Packages::allow(const std::string& from,
                                                             const std::vector<std::string>& names,
                                                             const std::optional<Permissions>& grants) {
  auto packages = std::make_shared<Packages>();
  packages->grants_ = grants;
  for (const std::string& name : names) {
    if (!isPackageName(name))
      return ipc::fail(EINVAL, fmt::format("packages.allow takes names of packages, not \"{}\"", name));
    const auto found = findPackage(normalPath("/", from), name);
    if (grants && !(found && grants->reachesCodeIn(found->real))) {
      return ipc::fail(EACCES,
                       fmt::format("the server has no package \"{}\" that it may import; --imports grants it", name));
    }
    if (!found)
      return ipc::fail(
          EINVAL, fmt::format("packages.allow has \"{}\", which is in no node_modules at or above {}", name, from));
    packages->folders_[name] = found->real;
  }
  return packages;
}

bool Packages::covers(const std::string& path) { return isWithin(kRoot, normalPath("/", path)); }

const std::shared_ptr<const Permissions>& Packages::permissions() const {
  std::call_once(search_, [this] {
    Permissions made;
    std::set<std::string> seen;
    auto& grants = made.read.grants;
    for (const auto& [name, folder] : folders_) grants.push_back({.spelled = folder, .real = folder});
    for (size_t i = 0; i < grants.size(); i++) {
      const std::string folder = grants[i].real;
      if (!seen.insert(folder).second) continue;
      for (const std::string& name : dependenciesOf(folder)) {
        const auto found = findPackage(folder, name);
        if (!found || (grants_ && !grants_->reachesCodeIn(found->real))) continue;
        if (!std::ranges::contains(grants, found->spelled, &PathRules::Grant::spelled)) grants.push_back(*found);
      }
    }
    permissions_ = std::make_shared<Permissions>(std::move(made));
    isSearched_ = true;
  });
  return permissions_;
}

std::optional<std::string> Packages::realPathOf(const std::string& path) const {
  const std::string normal = normalPath("/", path);
  const char* slash = path.ends_with('/') ? "/" : "";
  if (normal.starts_with(kStore + '/')) return normal.substr(kStore.size()) + slash;
  for (const auto& [name, folder] : folders_) {
    const std::string link = fmt::format("{}/{}", kRoot, name);
    if (isWithin(link, normal)) return folder + normal.substr(link.size()) + slash;
  }
  return std::nullopt;
}

Code Packages::readCode(const std::string& path, PackageFormats& formats, const std::stop_token& stop) const {
  const auto real = realPathOf(path);
  return real ? inStore(bulkhead::readCode(*permissions(), *real, formats, stop)) : notAllowed(path);
}

std::optional<Code> Packages::readCachedCode(const std::string& path, PackageFormats& formats) const {
  const auto real = realPathOf(path);
  if (!real) return notAllowed(path);
  return isSearched_ ? bulkhead::readCachedCode(*permissions(), *real, formats).transform(inStore) : std::nullopt;
}

/** Whether it is one of the folders that lead to a package, of which only that much shows. */
bool Packages::isAboveAPackage(const std::string& path) const {
  const auto isBelow = [&](const std::string& it) { return it != path && isWithin(path, it); };
  return std::ranges::any_of(folders_,
                             [&](const auto& it) { return isBelow(fmt::format("{}/{}", kRoot, it.first)); }) ||
         std::ranges::any_of(permissions()->read.grants,
                             [&](const auto& it) { return isBelow(kStore + it.real) || isBelow(kStore + it.spelled); });
}

ipc::Result<files::OperationResult> Packages::perform(files::Request& request, const std::string& path) const {
  const Operation operation = request.operation;
  const auto real = realPathOf(path);
  if (real && folders_.contains(path.substr(kRoot.size() + 1))) {
    if (operation == Operation::READLINK) return files::OperationResult{.data = kStore + *real};
    if (operation == Operation::STAT && (request.flags & O_NOFOLLOW) != 0) return statusOf(S_IFLNK);
  }
  if (!(real && permissions()->read.covers(*real)) && isAboveAPackage(path)) {
    if (operation == Operation::STAT) return statusOf(S_IFDIR);
    if (operation == Operation::REALPATH) return files::OperationResult{.data = path};
  }
  if (!real) return ipc::fail(ENOENT);
  files::Scope scope{.permissions = permissions(), .cwd = "/", .input = {}, .quota = nullptr};
  request.path = *real;
  auto result = files::perform(scope, request);
  if (result && operation == Operation::REALPATH) result->data.insert(0, kStore);
  if (!result && result.error().isRefusal())
    result.error().reason = "only the files of packages can be read there, and nothing written";
  return result;
}

}  // namespace bulkhead
