#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "supervisor/services/files/operation.h"
#include "supervisor/services/imports/code.h"

namespace bulkhead {

/**
 * The npm packages that a host allows a tab. Any thread may use it.
 *
 * Each is a link in /node_modules, where a resolver finds it from any folder. It leads into /node_modules/.store,
 * below which the real tree shows, as far as it is those packages and all that they depend on. So a package finds its
 * dependencies as it would on the disk, and a script finds none of them by name.
 */
class Packages {
 public:
  /** Looks for each name as Node.js would from the folder `from`. A shared server's `grants` must reach them. */
  static ipc::Result<std::shared_ptr<const Packages>> allow(const std::string& from,
                                                            const std::vector<std::string>& names,
                                                            const std::optional<Permissions>& grants);
  static bool covers(const std::string& path);

  // These are like the functions of their names, for a path that it `covers`.
  Code readCode(const std::string& path, PackageFormats& formats, const std::stop_token& stop) const;
  std::optional<Code> readCachedCode(const std::string& path, PackageFormats& formats) const;
  ipc::Result<files::OperationResult> perform(files::Request& request, const std::string& path) const;

 private:
  /** Nothing for a package that is not allowed. */
  std::optional<std::string> realPathOf(const std::string& path) const;
  /** To read the packages and their dependencies. The first use finds those, and so waits for the disk. */
  const std::shared_ptr<const Permissions>& permissions() const;
  bool isAboveAPackage(const std::string& path) const;

  /** By name, with links resolved. */
  std::map<std::string, std::string> folders_;
  std::optional<Permissions> grants_;
  mutable std::once_flag search_;
  mutable std::atomic<bool> isSearched_ = false;
  mutable std::shared_ptr<const Permissions> permissions_;
};

}  // namespace bulkhead
