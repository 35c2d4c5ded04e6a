#include "supervisor/front/cli/input.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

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
std::function<files::Stdin()> copiesOf(int fd, const struct stat& status, std::function<void(std::string)> onFailure) {
  if (S_ISREG(status.st_mode)) {
    return [fd, start = lseek(fd, 0, SEEK_CUR)] { return [=] { return files::reopen(fd, start); }; };
  }
  return [copier = std::make_shared<PipeCopier>(fd, std::move(onFailure))] {
    return openedOnce([copier] { return copier->open(); });
  };
}

int openInput(const std::string& name) {
  return checked(open(name.c_str(), O_RDONLY | O_CLOEXEC), fmt::format("cannot read {} for --stdin", name).c_str());
}

std::function<files::Stdin()> findInput(const RunCommand& command, const std::string& name,
                                        const std::function<void(std::string)>& onFailure) {
  const int fd = name == "-" ? STDIN_FILENO : openInput(name);
  struct stat status{};
  checked(fstat(fd, &status), "stdin");
  if (S_ISDIR(status.st_mode)) {
    throw std::runtime_error(fmt::format("cannot read {} for --stdin: Is a directory. Name its files, as in --stdin {}",
                                         name, (std::filesystem::path(name) / "*.in").native()));
  }
  if (command.inputs.size() > 1 && S_ISREG(status.st_mode) && name != "-") {
    // There may be more inputs than descriptors.
    close(fd);
    return [name] { return [name] { return kj::AutoCloseFd(openInput(name)); }; };
  }

  if (command.scriptCount() == 1) return [fd] { return [fd] { return duplicate(fd); }; };
  // Several scripts cannot share what a person types.
  if (command.inputs.empty() && isatty(fd) != 0) return [] { return files::Stdin(); };
  return copiesOf(fd, status, onFailure);
}

}  // namespace

std::vector<Input> findInputs(const RunCommand& command, const std::function<void(std::string)>& onFailure) {
  if (command.inputs.empty()) return {{.name = std::nullopt, .copy = findInput(command, "-", onFailure)}};
  if (std::ranges::count(command.inputs, "-") > 1) throw std::runtime_error("stdin can be only one of the inputs");
  std::vector<Input> inputs;
  inputs.reserve(command.inputs.size());
  for (const std::string& name : command.inputs) {
    inputs.push_back({.name = name, .copy = findInput(command, name, onFailure)});
  }
  return inputs;
}

}  // namespace bulkhead
