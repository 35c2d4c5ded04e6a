#include "ipc/embedding/protocol.h"

#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/system.h"

namespace bulkhead::ipc {

std::filesystem::path userFolder() {
  // Not under $XDG_RUNTIME_DIR or $TMPDIR, which a service and the shell that looks for it do not share.
  std::filesystem::path folder = "/tmp/bulkhead-" + std::to_string(geteuid());
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) checked(-1, folder.c_str());
  struct stat found{};
  checked(lstat(folder.c_str(), &found), folder.c_str());
  if (!S_ISDIR(found.st_mode) || found.st_uid != geteuid() || (found.st_mode & 0077) != 0) {
    throw std::runtime_error(folder.native() + " is not a folder of this user's alone");
  }
  return folder;
}

}  // namespace bulkhead::ipc
