#include "supervisor/front/hosting/host_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "ipc/base/system.h"
#include "ipc/context/protocol.h"
#include "ipc/embedding/file_list.h"
#include "supervisor/base/violation.h"

namespace bulkhead {
namespace {

using files::MemoryFolder;

/** The start of a memfd that nobody can shrink. Throws std::system_error. */
class Contents {
 public:
  Contents(int fd, size_t bytes) : bytes_(bytes) {
    require(bytes <= sizeOfMemory(fd) && (fcntl(fd, F_GET_SEALS) & F_SEAL_SHRINK) != 0,
            "it sent a memfd that may shrink");
    if (bytes > 0) start_ = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, fd, 0);
    if (start_ == MAP_FAILED) checked(-1, "mmap");
  }
  ~Contents() {
    if (bytes_ > 0) munmap(start_, bytes_);
  }
  KJ_DISALLOW_COPY_AND_MOVE(Contents);

  std::string_view text() const { return {static_cast<const char*>(start_), bytes_}; }

 private:
  void* start_ = nullptr;
  size_t bytes_;
};

/** `produce` gets a function that adds bytes. Throws std::system_error. */
ClientSocket::Descriptors toMemory(const auto& produce) {
  ClientSocket::Descriptors made;
  const int fd = made.emplace_back(checked(memfd_create("bulkhead-files", MFD_CLOEXEC), "memfd_create")).get();
  produce([fd](std::string_view bytes) {
    while (!bytes.empty()) bytes.remove_prefix(checked(write(fd, bytes.data(), bytes.size()), "write"));
  });
  return made;
}

ipc::Failure explained(const ipc::Failure& failure, std::string_view verb, std::string_view name) {
  const std::string why = failure.reason.empty() ? std::generic_category().message(failure.code) : failure.reason;
  return {.code = failure.code, .reason = fmt::format("cannot {} \"{:.200}\" in files: {}", verb, name, why)};
}

ipc::Result<ClientSocket::Descriptors> act(MemoryFolder& folder, wire::FileAction action, const std::string& name,
                                           const ClientSocket::Descriptors& descriptors) try {
  const auto nothing = [] { return ClientSocket::Descriptors(); };
  if (action == wire::FileAction::REMOVE) return folder.remove(name).transform(nothing);
  if (action == wire::FileAction::WRITE) {
    if (descriptors.empty()) return ipc::fail(EMFILE);
    return folder.write(name, Contents(descriptors[0], sizeOfMemory(descriptors[0])).text()).transform(nothing);
  }
  ipc::Result<> result;
  auto memory = toMemory([&](const auto& add) {
    const auto addName = [&](const std::string& path, size_t /*bytes*/) { add(path + '\0'); };
    result = action == wire::FileAction::READ ? folder.readPieces(name, add) : folder.list(name, addName);
  });
  return result.transform([&] { return std::move(memory); });
} catch (const std::system_error& error) {
  return ipc::fail(error.code().value());
}

}  // namespace

size_t sizeOfMemory(int fd) {
  struct stat file{};
  require(fcntl(fd, F_GET_SEALS) >= 0 && fstat(fd, &file) == 0, "it sent a descriptor that is no memfd");
  return file.st_size;
}

ipc::Result<> fill(MemoryFolder& folder, int list, size_t bytes) try {
  const Contents contents(list, bytes);
  const auto files = ipc::parseFileList(contents.text());
  require(files.has_value(), "it sent a list of files that is cut short");
  for (const auto& [name, text] : *files) {
    const auto written = folder.write(std::string(name), text);
    if (!written) return std::unexpected(explained(written.error(), "write", name));
  }
  return {};
} catch (const std::system_error& error) {
  return ipc::fail(error.code().value(), error.what());
}

ClientSocket::Descriptors packFiles(const MemoryFolder& folder) try {
  return toMemory([&](const auto& add) {
    std::ignore = folder.list(".", [&](const std::string& name, size_t bytes) {
      add(ipc::headOfListedFile(name, bytes));
      std::ignore = folder.readPieces(name, add);
    });
  });
} catch (const std::system_error&) {
  return {};
}

ipc::Result<ClientSocket::Descriptors> serveHost(MemoryFolder* folder, wire::Request::File::Reader request,
                                                 const ClientSocket::Descriptors& descriptors) {
  constexpr std::array<std::string_view, 4> kVerbs{"read", "write", "list", "remove"};
  const auto action = request.getAction();
  require(std::to_underlying(action) < kVerbs.size(), "it named an unknown action on files");
  if (folder == nullptr)
    return ipc::fail(ENOTSUP, "the sandbox has no files: give it the option files, which may be empty");
  const std::string name = ipc::toString(request.getPath());
  return act(*folder, action, name, descriptors).transform_error([&](const ipc::Failure& failure) {
    return explained(failure, kVerbs[std::to_underlying(action)], name);
  });
}

}  // namespace bulkhead
