#pragma once

#include <map>

#include "supervisor/services/grants/import_policy.h"
#include "supervisor/services/grants/net_rules.h"
#include "supervisor/services/grants/paths.h"

namespace bulkhead {

/** All that one context may reach. It never changes, so threads may share it. */
struct Permissions {
  PathRules read{};
  PathRules write{};
  NetRules net{};
  ListenRules listen{};
  /** The variables that were granted, with the values of those that are set. */
  std::map<std::string, std::optional<std::string>> env{};
  ImportPolicy imports{};

  /** With the value that it has in this process. */
  void addVariable(const std::string& name);
  /** Those that are set, each as NAME=VALUE. */
  std::vector<std::string> variables() const;

  /** About how much memory it takes. */
  size_t bytes() const;

  /** As `ImportPolicy::refusalOf`, but what may be read may be imported too. */
  std::string refusalOfImport(const std::filesystem::path& file, Route route = Route::kDirect) const {
    return read.covers(file.native()) ? "" : imports.refusalOf(file, route);
  }

  /** Whether the code in `folder` may be imported. */
  bool reachesCodeIn(const std::filesystem::path& folder) const;
};

/** A worker's `permissions`. What is unset stays as its owner has it. */
struct Narrowing {
  using List = std::optional<std::vector<std::string>>;
  List read{};
  List write{};
  List net{};
  List listen{};
  List env{};
  List imports{};
};

/**
 * The permissions of a worker. Relative paths start from `cwd`. Fails with EACCES
 * if they would be wider than its owner's, and with EINVAL for a bad entry. Looks at no file.
 */
ipc::Result<Permissions> narrow(const Permissions& owner, const Narrowing& wanted, const std::string& cwd,
                                std::string_view ownerName = "the worker's owner");

/** The same where there is no owner, as on the command line: all that is wanted is given, with its links resolved. */
ipc::Result<Permissions> grant(const Narrowing& wanted, const std::string& cwd);

}  // namespace bulkhead
