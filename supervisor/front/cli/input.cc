#include "supervisor/front/cli/input.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "supervisor/front/cli/pipe_copier.h"

namespace bulkhead {
namespace {

kj::AutoCloseFd duplicate(int fd) { return kj::AutoCloseFd(checked(fcntl(fd, F_DUPFD_CLOEXEC, 0), "stdin")); }

/** However often a tab opens its stdin, it reads on from where it was. */
files::Stdin openedOnce(files::Stdin open) {
  struct Opened {
    std::mutex mutex;
    kj::AutoCloseFd fd;
  };
  return [open = std::move(open), opened = std::make_shared<Opened>()] {
    const std::scoped_lock lock(opened->mutex);
    if (opened->fd == nullptr) opened->fd = open();
    return duplicate(opened->fd);
  };
}

/** `fd` stays open for as long as the program runs. */
Input copiesOf(int fd, const struct stat& status, std::function<void(std::string)> onFailure) {
  if (S_ISREG(status.st_mode)) {
    return [fd, start = lseek(fd, 0, SEEK_CUR)] { return [=] { return files::reopen(fd, start); }; };
  }
  return [copier = std::make_shared<PipeCopier>(fd, std::move(onFailure))] {
    return openedOnce([copier] { return copier->open(); });
  };
}

}  // namespace

Input findInput(const RunCommand& command, std::function<void(std::string)> onFailure) {
  const std::string failure = fmt::format("cannot read {} for --stdin", command.input);
  const bool isOurs = command.input.empty() || command.input == "-";
  const int fd = isOurs ? STDIN_FILENO : checked(open(command.input.c_str(), O_RDONLY | O_CLOEXEC), failure.c_str());
  struct stat status{};
  checked(fstat(fd, &status), failure.c_str());
  if (S_ISDIR(status.st_mode)) throw std::system_error(EISDIR, std::generic_category(), failure);

  if (command.files.size() + command.snippets.size() == 1) return [fd] { return [fd] { return duplicate(fd); }; };
  // Several scripts cannot share what a person types.
  if (command.input.empty() && isatty(fd) != 0) return [] { return files::Stdin(); };
  return copiesOf(fd, status, std::move(onFailure));
}

}  // namespace bulkhead
