#include "supervisor/services/files/walk.h"

#include <array>
#include <climits>

#include "supervisor/services/files/system.h"

namespace bulkhead::files {
namespace {

/** As in the kernel. */
constexpr int kMaxLinks = 40;

void dropLastName(std::string& path) { path.resize(std::max<size_t>(path.rfind('/'), 1)); }

}  // namespace

std::string Walker::walk(const std::string& start, std::string path, LastLink last) const {
  std::string done = path.starts_with('/') ? "/" : start;
  // Of `done`, if it is at hand. It spares the kernel going through the whole path for each name.
  kj::AutoCloseFd folder;
  int links = 0;
  int steps = 0;
  for (size_t at = 0; at < path.size();) {
    const std::string name = path.substr(at, path.find('/', at) - at);
    at += name.size() + 1;
    if (name.empty() || name == ".") continue;
    if (name == "..") {
      dropLastName(done);
      folder = nullptr;
      continue;
    }
    done.append(done == "/" ? "" : "/").append(name);
    if (++steps > kMaxSteps || done.size() >= PATH_MAX) throw Error(ENAMETOOLONG);

    const bool isLast = path.find_first_not_of('/', at) == std::string::npos;
    if (!mayLook(done) || (isLast && last == LastLink::kKeep)) {
      folder = nullptr;
      continue;
    }
    auto entry = folder == nullptr ? openWithoutLinks(done, O_PATH | O_NOFOLLOW)
                                   : kj::AutoCloseFd(openat(folder, name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    const std::string target = targetOf(entry);
    if (target.empty()) {
      folder = kj::mv(entry);
      continue;
    }
    onLink(done);
    if (++links > kMaxLinks) throw Error(ELOOP);
    dropLastName(done);
    if (target.starts_with('/')) {
      done = "/";
      folder = nullptr;
    }
    path.replace(0, at, target + '/');
    at = 0;
  }
  return done;
}

std::string targetOf(int link) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlinkat(link, "", target.data(), target.size());
  return {target.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

}  // namespace bulkhead::files
