#include "supervisor/services/files/names.h"

#include <algorithm>
#include <vector>

#include "supervisor/services/files/contents.h"
#include "supervisor/services/files/resolve.h"
#include "supervisor/services/files/system.h"

namespace bulkhead::files {
namespace {

/** A name in a folder that is held open, for the calls that never follow a link at the end of a path. */
struct Name {
  explicit Name(std::string path) : real(std::move(path)), folder(mustOpen(folderPath(), O_PATH | O_DIRECTORY)) {}

  std::string folderPath() const { return real.substr(0, std::max<size_t>(real.rfind('/'), 1)); }
  const char* last() const { return real == "/" ? "." : &real[real.rfind('/') + 1]; }

  /** Zero if there is nothing. */
  mode_t type() const {
    struct stat status{};
    fstatat(folder, last(), &status, AT_SYMLINK_NOFOLLOW);
    return status.st_mode & S_IFMT;
  }

  std::string real;
  kj::AutoCloseFd folder;
};

Name nameToChange(const Scope& scope, const std::string& path) {
  return Name(resolve(scope, path, Need::kWrite, LastLink::kKeep));
}

/** Without this, removing "folder/." would remove the folder, which the kernel refuses to do. */
Name nameToRemove(const Scope& scope, const std::string& path) {
  Name name = nameToChange(scope, path);
  const std::string written = '/' + path.substr(0, path.find_last_not_of('/') + 1);
  if (name.real == "/" || written.ends_with("/.") || written.ends_with("/..")) throw Error(EINVAL);
  return name;
}

template <typename Create>
void createEntry(Scope& scope, Create create) {
  scope.quota->takeEntry();
  const int result = create();
  if (result < 0) scope.quota->giveEntryBack();
  must(result);
}

/** A file must not become readable, nor importable, by getting another name. */
void requireNoGain(const Permissions& permissions, const Name& from, const Name& to) {
  if (permissions.read.covers(from.real)) return;
  const ImportPolicy& imports = permissions.imports;
  const auto liesBelow = [&](const std::string& path) { return isWithin(to.real, path); };
  const bool holdsGrant = std::ranges::any_of(permissions.read.grants, liesBelow, &PathRules::Grant::real) ||
                          std::ranges::any_of(imports.folders, liesBelow) || liesBelow(imports.tabScript) ||
                          liesBelow(imports.script);
  // Whether it is a file or a folder could change after a look, so it has to pass as both.
  const bool becomesImportable =
      std::ranges::any_of(std::array{"", "/a", "/a.js", "/package.json"}, [&](const char* below) {
        const auto isImportable = [&](const Name& name, Route route) {
          return imports.refusalOf(name.real + below, route).empty();
        };
        return (isImportable(to, Route::kDirect) && !isImportable(from, Route::kDirect)) ||
               (isImportable(to, Route::kPackageLink) && !isImportable(from, Route::kPackageLink));
      });
  if (permissions.read.covers(to.real) || holdsGrant || becomesImportable) {
    throw Error(EACCES, "the new name could be read or imported, and the old one is outside what --allow-read grants");
  }
}

/** A later run would resolve a link that had taken the place of a granted folder. */
void requireRoomForLink(const Permissions& permissions, const Name& link) {
  if (permissions.write.covers(link.folderPath())) return;
  throw Error(EACCES, "a link can be only below a folder that --allow-write grants");
}

/** Empties a folder, until it meets folders in it that are not empty. Returns the names of those, if any. */
std::vector<std::string> emptyFolder(const Scope& scope, int folder) {
  std::vector<std::string> full;
  while (full.empty()) {
    const std::string entries = listSome(folder);
    if (entries.empty()) break;
    for (size_t at = 0; at < entries.size(); at = entries.find('\0', at + 1) + 1) {
      if (scope.ended) throw Error(ECANCELED);
      const char* name = &entries[at + 1];
      if (unlinkat(folder, name, 0) == 0 || (errno == EISDIR && unlinkat(folder, name, AT_REMOVEDIR) == 0)) continue;
      if (errno != ENOTEMPTY && errno != ENOENT) throw Error(errno);
      if (errno == ENOTEMPTY) full.emplace_back(name);
    }
  }
  return full;
}

}  // namespace

bool makeFolder(Scope& scope, const Request& request) {
  const bool mustBeNew = (request.flags & O_EXCL) != 0;
  const Name name(resolve(scope, request.path, Need::kWrite, mustBeNew ? LastLink::kKeep : LastLink::kFollow));
  try {
    createEntry(scope, [&] { return mkdirat(name.folder, name.last(), request.mode & ACCESSPERMS); });
    return true;
  } catch (const Error&) {
    if (mustBeNew || name.type() != S_IFDIR) throw;
    return false;
  }
}

void removeName(Scope& scope, const std::string& path, int flags) {
  const Name name = nameToRemove(scope, path);
  must(unlinkat(name.folder, name.last(), flags));
}

void removeTree(Scope& scope, const std::string& path) {
  const Name top = nameToRemove(scope, path);
  if (unlinkat(top.folder, top.last(), 0) == 0) return;
  if (const int error = errno; top.type() != S_IFDIR) throw Error(error);
  // By path and not by recursion, so that a deep tree takes no more descriptors than a flat one.
  std::string real = top.real;
  // For each folder above `real`, those in it that are still to be removed.
  std::vector<std::vector<std::string>> waiting;
  while (!scope.ended) {
    if (auto full = emptyFolder(scope, mustOpen(real, O_RDONLY | O_DIRECTORY)); !full.empty()) {
      waiting.push_back(std::move(full));
    } else {
      const Name emptied(real);
      must(unlinkat(emptied.folder, emptied.last(), AT_REMOVEDIR));
      if (waiting.empty()) return;
      real = emptied.folderPath();
    }
    if (waiting.back().empty()) {
      waiting.pop_back();
    } else {
      real += '/' + waiting.back().back();
      waiting.back().pop_back();
    }
  }
}

void moveName(Scope& scope, const std::string& from, const std::string& to) {
  const Name old = nameToRemove(scope, from);
  const Name fresh = nameToRemove(scope, to);
  requireNoGain(*scope.permissions, old, fresh);
  if (old.type() == S_IFLNK) requireRoomForLink(*scope.permissions, fresh);
  must(renameat(old.folder, old.last(), fresh.folder, fresh.last()));
}

void makeHardLink(Scope& scope, const std::string& existing, const std::string& path) {
  // Through the new name it could be read and changed.
  const Name old(resolve(scope, existing, Need::kBoth));
  const Name fresh = nameToChange(scope, path);
  createEntry(scope, [&] { return linkat(old.folder, old.last(), fresh.folder, fresh.last(), 0); });
}

void makeSymbolicLink(Scope& scope, const std::string& target, const std::string& path) {
  const Name link = nameToChange(scope, path);
  requireRoomForLink(*scope.permissions, link);
  // We would not follow a link that leads out, but other programs would. One that climbs can be moved until it does.
  if (('/' + target + '/').contains("/../")) throw Error(EACCES, "--allow-write makes no link with .. in its target");
  resolve(scope, target.starts_with('/') ? target : link.folderPath() + '/' + target, Need::kWrite);
  createEntry(scope, [&] { return symlinkat(target.c_str(), link.folder, link.last()); });
}

}  // namespace bulkhead::files
