#include "supervisor/front/hosting/terms.h"

#include <fmt/format.h>

#include "supervisor/base/violation.h"
#include "supervisor/process/stack_size.h"
#include "supervisor/tabs/codec.h"

namespace bulkhead {
namespace {

std::unexpected<Refusal> invalid(std::string message) {
  return std::unexpected(Refusal{.why = wire::Refusal::INVALID, .message = std::move(message)});
}

Refusal refusalOf(const ipc::Failure& failure) {
  return {.why = failure.isRefusal() ? wire::Refusal::NOT_ALLOWED : wire::Refusal::INVALID, .message = failure.reason};
}

std::expected<Permissions, Refusal> permissionsFor(const Terms& terms, wire::Spec::Reader asked,
                                                   const std::string& cwd) {
  Narrowing wanted = decode(asked.getPermissions());
  for (auto* list : {&wanted.read, &wanted.write, &wanted.net, &wanted.listen, &wanted.env, &wanted.imports}) {
    if (!*list) list->emplace();
  }
  auto given = terms.grants ? narrow(*terms.grants, wanted, cwd, "the server") : grant(wanted, cwd);
  if (!given) return std::unexpected(refusalOf(given.error()));
  for (const auto entry : asked.getEnv()) {
    const std::string variable = ipc::toString(entry);
    const size_t equals = variable.find('=');
    if (equals == 0 || equals == std::string::npos) return invalid("a name in env cannot be empty");
    given->env[variable.substr(0, equals)] = variable.substr(equals + 1);
  }
  return std::move(*given);
}

}  // namespace

std::expected<Tab::Spec, Refusal> applyTerms(const Terms& terms, wire::Spec::Reader asked) try {
  const std::string cwd = normalPath("/", decodeName(asked.getCwd()));
  auto permissions = permissionsFor(terms, asked, cwd);
  if (!permissions) return std::unexpected(std::move(permissions.error()));

  const Limits limits = decode(asked.getLimits());
  if (limits.amount(Limit::kMemory).value_or(kSmallestMemory) < kSmallestMemory) {
    return invalid(fmt::format("limits.memoryMb must be at least {}", kSmallestMemory / kMiB));
  }
  const Limits capped = limits.cappedBy(terms.limits);
  if (const std::string expected = expectedOfStack(capped.amount(Limit::kStack)); !expected.empty()) {
    return invalid("limits.stackMb must give " + expected);
  }
  Mounts mounts;
  if (asked.getHasFiles()) {
    mounts.folder = std::make_shared<files::MemoryFolder>(capped.amount(Limit::kMemory));
  }
  if (asked.getPackagesFrom().size() > 0) {
    std::vector<std::string> names;
    for (const auto name : asked.getPackages()) names.push_back(decodeName(name));
    auto packages = Packages::allow(decodeName(asked.getPackagesFrom()), names, terms.grants);
    if (!packages) return std::unexpected(refusalOf(packages.error()));
    mounts.packages = std::move(*packages);
  }
  return Tab::Spec{.script = {.label = toLabel(decodeName(asked.getName()))},
                   .kind = asked.getIsNode() ? ipc::Kind::kNode : ipc::Kind::kWeb,
                   .limits = capped,
                   .permissions = std::make_shared<Permissions>(std::move(*permissions)),
                   .cwd = mounts.folder ? std::string(files::MemoryFolder::kPath) : cwd,
                   .isHosted = true,
                   .mounts = mounts,
                   .hostSupplies = {.modules = asked.getHasModules(), .fetch = asked.getHasFetch()}};
} catch (const Violation&) {
  return invalid(fmt::format("a name has over {} bytes, or permissions have over {} entries of a kind or {} bytes",
                             ipc::kMaxNameBytes, ipc::kMaxGrants, ipc::kMaxGrantBytes));
}

}  // namespace bulkhead
