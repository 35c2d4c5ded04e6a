#include "supervisor/front/monitor/sockets.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/system.h"
#include "ipc/base/unix_socket.h"
#include "ipc/embedding/protocol.h"

namespace bulkhead::monitor {
namespace {

namespace fs = std::filesystem;

/** They spell no word, and none looks like a digit. */
constexpr std::string_view kTagLetters = "bcdfghjkmnpqrstvwxz";
constexpr size_t kTagLength = 4;
constexpr const char* kListening = ".watch";
/** A socket that is being set up looks dead for a moment, so it has its real name only afterwards. */
constexpr const char* kDraft = ".watch-draft";
constexpr int kNamingAttempts = 8;

fs::path socketFolder() {
  const char* chosen = std::getenv("BULKHEAD_WATCH_FOLDER");
  if (chosen == nullptr || *chosen == '\0') return ipc::userFolder();
  // If this fails, so does the first use of the folder, which says why.
  mkdir(chosen, S_IRWXU);
  return chosen;
}

std::string randomTag() {
  std::string tag(kTagLength, '\0');
  checked(getrandom(tag.data(), tag.size(), GRND_INSECURE), "getrandom");
  for (char& letter : tag) letter = kTagLetters[static_cast<uint8_t>(letter) % kTagLetters.size()];
  return tag;
}

}  // namespace

Listener::Listener() {
  findSupervisors();
  const fs::path folder = socketFolder();
  for (int attempt = 0; attempt < kNamingAttempts; attempt++) {
    const std::string tag = randomTag();
    const fs::path draft = folder / (tag + kDraft);
    path_ = folder / (tag + kListening);
    fd_ = ipc::openUnixSocket(SOCK_SEQPACKET | SOCK_NONBLOCK);
    if (ipc::bindTo(fd_, draft) != 0) continue;
    // The sticky bit keeps systemd's cleaning of /tmp away from a supervisor that runs for weeks.
    if (chmod(draft.c_str(), S_ISVTX | S_IRUSR | S_IWUSR) == 0 && listen(fd_, SOMAXCONN) == 0 &&
        renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, path_.c_str(), RENAME_NOREPLACE) == 0) {
      return;
    }
    unlink(draft.c_str());
  }
  throw std::runtime_error("cannot make a socket in " + folder.native());
}

Listener::~Listener() { unlink(path_.c_str()); }

bool isTag(std::string_view text) {
  return text.size() == kTagLength && text.find_first_not_of(kTagLetters) == std::string_view::npos;
}

std::vector<std::string> findSupervisors() {
  // A live socket refuses one of another type with EPROTOTYPE, and its supervisor is not even woken.
  const kj::AutoCloseFd probe = ipc::openUnixSocket(SOCK_DGRAM);
  const fs::path folder = socketFolder();
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  if (error) throw std::system_error(error, "cannot look for supervisors in " + folder.native());
  std::vector<std::string> tags;
  for (const fs::directory_entry& entry : entries) {
    const fs::path& path = entry.path();
    const bool isListening = path.extension() == kListening;
    if (!isTag(path.stem().native()) || !(isListening || path.extension() == kDraft)) continue;
    if (!entry.is_socket(error) || ipc::connectTo(probe, path) == 0) continue;
    if (errno == ECONNREFUSED) {
      unlink(path.c_str());
    } else if (errno == EPROTOTYPE && isListening) {
      tags.push_back(path.stem());
    }
  }
  return tags;
}

kj::AutoCloseFd connectToSupervisor(const std::string& tag) {
  kj::AutoCloseFd socket = ipc::openUnixSocket(SOCK_SEQPACKET | SOCK_NONBLOCK);
  checked(ipc::connectTo(socket, socketFolder() / (tag + kListening)), "connect");
  return socket;
}

}  // namespace bulkhead::monitor
