#include "clients/cpp/core/options.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cmath>
#include <filesystem>
#include <ranges>

#include "ipc/embedding/file_list.h"
#include "ipc/embedding/protocol.h"

namespace bulkhead::core {
namespace {

using ipc::LimitInfo;

constexpr auto kForHosts = std::views::filter(&LimitInfo::forHosts);

struct PermissionField {
  std::string_view name;
  std::vector<std::string> Permissions::* list;
};

constexpr std::array<PermissionField, 6> kPermissions{{
    {"read", &Permissions::read},
    {"write", &Permissions::write},
    {"net", &Permissions::net},
    {"listen", &Permissions::listen},
    {"env", &Permissions::env},
    {"imports", &Permissions::imports},
}};

template <typename Fields, typename Name>
auto fieldNamed(Fields fields, Name nameOf, std::string_view name, const std::string& kind) {
  std::string known;
  for (const auto& field : fields) {
    if (field.*nameOf == name) return field;
    known.append(known.empty() ? "" : ", ").append(field.*nameOf);
  }
  throw std::invalid_argument("there is no " + kind + " named \"" + std::string(name) + "\"; there are " + known);
}

[[noreturn]] void refuse(const LimitInfo& field, const std::string& why) {
  throw std::invalid_argument("limits." + std::string(field.key) + " " + why);
}

double checked(const LimitInfo& field, double value) {
  const bool isWhole = field.unit == ipc::Unit::kBytes || field.unit == ipc::Unit::kCount;
  if (value > 0 && (!isWhole || value == std::floor(value))) return value;
  refuse(field, std::string(isWhole ? "must be a whole number" : "must be a number") +
                    " above zero, or infinity for no limit, and is " + numberText(value));
}

/** Its strings go to the supervisor in one packet, and on to the kernel. */
void checkStrings(const Spec& spec) {
  constexpr size_t kOverheadOfEach = 16;
  constexpr size_t kRoom = ipc::kMaxPacketBytes - kKiB;
  size_t bytes = 0;
  const auto check = [&](std::string_view what, const std::string& text) {
    if (text.contains('\0')) throw std::invalid_argument(std::string(what) + " must not hold a NUL character");
    bytes += text.size() + kOverheadOfEach;
  };
  check("cwd", spec.cwd);
  check("name", spec.name);
  check("filename", spec.filename);
  check("packages", spec.packages.from);
  for (const std::string& name : spec.packages.allow) check("packages", name);
  for (const std::string& variable : spec.env) check("env", variable);
  for (const std::string& argument : spec.args) check("args", argument);
  for (const PermissionField& field : kPermissions) {
    for (const std::string& entry : spec.permissions.*field.list) check("permissions", entry);
  }
  if (bytes > kRoom) {
    throw std::invalid_argument("env, args, permissions and names take " + std::to_string(bytes) +
                                " bytes together, and the most is " + std::to_string(kRoom));
  }
}

}  // namespace

Spec specOf(const SandboxOptions& options, const Bounds& caps, std::string filename, std::vector<std::string> args) {
  if (!options.host && (!options.functions.empty() || options.hasLoadModule || options.hasFetch || options.hasLog)) {
    throw std::invalid_argument("the options need a host to call");
  }
  Spec spec{.bounds = {},
            .permissions = options.permissions,
            .cwd = options.cwd,
            .env = {},
            .name = options.name,
            .filename = std::move(filename),
            .args = std::move(args),
            .isNode = options.isNode,
            .isLive = options.isLive,
            .hasFiles = options.files.has_value(),
            .hasModules = options.hasLoadModule || !options.modules.empty(),
            .hasFetch = options.hasFetch};
  for (const LimitInfo& field : ipc::kLimits | kForHosts) {
    const std::optional<double>& given = options.limits.*ipc::memberOf<Limits>(field.limit);
    const double usual = field.sandboxDefault > 0 ? field.sandboxDefault : kUnlimited;
    spec.bounds[field.limit] = std::min(checked(field, given.value_or(usual)), caps[field.limit]);
  }
  if (!spec.cwd.starts_with('/')) {
    // A host whose own folder has been deleted can still have sandboxes.
    std::error_code error;
    const std::filesystem::path own = std::filesystem::current_path(error);
    spec.cwd = spec.cwd.empty() && !error ? own : (error ? "/" : own) / spec.cwd;
  }
  for (const auto& [name, value] : options.env) {
    if (name.empty() || name.contains('=')) throw std::invalid_argument("env cannot have the name \"" + name + "\"");
    spec.env.emplace_back(name).append("=").append(value);
  }
  if (options.packages) {
    spec.packages = {.from = std::filesystem::path(spec.cwd) / options.packages->from,
                     .allow = options.packages->allow};
  }
  checkStrings(spec);
  return spec;
}

void checkFileName(const std::string& name) {
  if (name.size() >= PATH_MAX || name.contains('\0')) {
    throw std::invalid_argument("a file's name must be shorter than 4096 bytes, and hold no NUL character");
  }
}

std::string fileListOf(const SandboxOptions& options) {
  std::string list;
  if (!options.files) return list;
  for (const auto& [name, contents] : *options.files) {
    checkFileName(name);
    list.append(ipc::headOfListedFile(name, contents.size())).append(contents);
  }
  return list;
}

void setLimit(Limits& limits, std::string_view name, double value) {
  const LimitInfo field = fieldNamed(ipc::kLimits | kForHosts, &LimitInfo::key, name, "limit");
  limits.*ipc::memberOf<Limits>(field.limit) = checked(field, value);
}

std::vector<std::string>& permissionList(Permissions& permissions, std::string_view name) {
  return permissions.*fieldNamed(kPermissions, &PermissionField::name, name, "permission").list;
}

Bounds boundsOfCall(const Limits& limits, const Bounds& sandbox, const Bounds& caps) {
  Bounds bounds = sandbox;
  for (const LimitInfo& field : ipc::kLimits | kForHosts) {
    const std::optional<double>& given = limits.*ipc::memberOf<Limits>(field.limit);
    if (!given) continue;
    if (!field.forCalls) refuse(field, "holds for a sandbox's whole life: give it to spawn, not to a call");
    bounds[field.limit] = std::min(checked(field, *given), caps[field.limit]);
  }
  return bounds;
}

std::string numberText(double number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), number, std::chars_format::general, 15).ptr};
}

}  // namespace bulkhead::core
