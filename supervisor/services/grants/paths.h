#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead {

/** Whether `path` is `folder` or lies below it. Both are absolute and normal. */
bool isWithin(std::string_view folder, std::string_view path);

/** Absolute, with no `.`, `..` or slash at its end. Looks at no file. */
std::string normalPath(const std::string& cwd, const std::string& path);

/** What `--allow-read` or `--allow-write` grants: files, and folders with all that is below them. */
struct PathRules {
  struct Grant {
    /** Absolute and normal, as it was granted. */
    std::string spelled;
    /** The same with its links resolved, at the time of the grant. Only this gives access. */
    std::string real;
  };

  /** `path` need not exist. May wait for a disk. */
  void add(const std::string& path);

  /** For a path with no links in it. */
  bool covers(std::string_view real) const;

  /** `path` with a granted spelling at its start replaced by what that stands for. */
  std::string unalias(const std::string& path) const;

  std::vector<Grant> grants{};
};

}  // namespace bulkhead
