#include "js-api/real_node/libuv/open_files.h"

#include <fcntl.h>

#include <climits>
#include <cstring>
#include <map>
#include <variant>

#include "ipc/base/architecture.h"
#include "js-api/natives.h"
#include "js-api/real_node/libuv/fibers.h"
#include "js-api/real_node/libuv/work.h"

namespace bulkhead::js::seam::files {
namespace {

/** It stays in the supervisor. */
struct Remote {
  uint32_t id;
  bool isLendable;
};
/** A small file that came whole, to be read at once and closed. */
struct Copy {
  std::string bytes;
  size_t position = 0;
};
struct Input {};
struct Null {};
using File = std::variant<Remote, Copy, Input, ipc::Stream, Null>;

const std::map<std::string, File> kDevices{{"/dev/stdin", Input()},
                                           {"/dev/stdout", ipc::Stream::kOut},
                                           {"/dev/stderr", ipc::Stream::kErr},
                                           {"/dev/null", Null()}};

std::map<int, File> table{{0, Input()}, {1, ipc::Stream::kOut}, {2, ipc::Stream::kErr}};
/** Far from the process's real ones, which a library that goes round libuv would then not hit. */
constexpr int kFirstDescriptor = 100'000;
int lastDescriptor = kFirstDescriptor;

std::optional<Remote> input;
/** A script is in a function that reads all of a file and closes it. */
bool readsWhole = false;
/** Counts the calls that may have changed a file. */
uint32_t changes = 0;

ipc::Files& broker() {
  if (job.realm == nullptr) throw Error(EACCES);
  static auto& files = *new ipc::Files(job.realm->surroundings().link());
  return files;
}

File& fileAt(int fd) {
  const auto found = table.find(fd);
  if (found == table.end()) throw Error(EBADF);
  return found->second;
}

Remote remoteIn(const ipc::FileReply& reply) {
  return {.id = reply.file, .isLendable = reply.lendable == wire::Lendable::FILE};
}

/** Throws `otherwise` for a file that is not the supervisor's. */
Remote remoteOf(int fd, int otherwise) {
  const File& file = fileAt(fd);
  if (const auto* remote = std::get_if<Remote>(&file)) return *remote;
  if (!std::holds_alternative<Input>(file)) throw Error(otherwise);
  if (!input) {
    const auto reply = ask({.operation = Operation::OPEN_STDIN});
    input = remoteIn(reply);
  }
  return *input;
}

std::string fromTabFolder(const std::string& path) {
  const bool isMoved = !path.empty() && !path.starts_with('/') && job.cwd != job.tabFolder;
  return isMoved ? job.cwd + '/' + path : path;
}

ipc::Files::Reply send(const Request& request, uint32_t id) {
  constexpr int64_t kLargestOffset = int64_t{1} << 53;
  if (request.length < 0 || request.length > kLargestOffset) throw Error(EINVAL);
  if (request.position > kLargestOffset) throw Error(EOVERFLOW);
  const std::string path = request.operation == Operation::SYMLINK ? request.path : fromTabFolder(request.path);
  const std::string other = fromTabFolder(request.other);
  const ipc::FileRequest asked{.operation = request.operation,
                               .file = id,
                               .path = path,
                               .other = other,
                               .flags = request.flags,
                               .mode = request.mode,
                               .position = request.position,
                               .length = request.length,
                               .data = request.data,
                               .accessed = request.accessed,
                               .modified = request.modified};
  ipc::Files& files = broker();
  if (FiberPool::current() == nullptr) return files.perform(asked);
  std::optional<ipc::Files::Reply> reply;
  FiberPool::waitFor([&](const std::function<void()>& resume) {
    files.begin(asked, [&reply, resume](ipc::Files::Reply answer) {
      reply = kj::mv(answer);
      resume();
    });
  });
  return kj::mv(reply).value();
}

bool mayChange(const Request& request) {
  switch (request.operation) {
    case Operation::OPEN:
      return request.flags != O_RDONLY;
    case Operation::READ_FILE:
    case Operation::READ:
    case Operation::STAT:
    case Operation::ACCESS:
      return false;
    default:
      return true;
  }
}

ipc::Files::Reply sendAndCount(const Request& request, uint32_t id) {
  auto reply = send(request, id);
  changes += mayChange(request) ? 1 : 0;
  return reply;
}

uint32_t idOf(const Request& request) { return request.fd < 0 ? 0 : remoteOf(request.fd, EINVAL).id; }

ipc::Files::Reply askOf(uint32_t id, const Request& request) {
  auto reply = sendAndCount(request, id);
  if (reply.failure.code == 0) return reply;
  throw Error(reply.failure.code, reply.failure.reason);
}

int keep(File file) {
  do {
    lastDescriptor = lastDescriptor == INT_MAX ? kFirstDescriptor : lastDescriptor + 1;
  } while (table.contains(lastDescriptor));
  table.emplace(lastDescriptor, std::move(file));
  return lastDescriptor;
}

size_t readRemote(int fd, MutableBytes into, int64_t position) {
  const Remote remote = remoteOf(fd, EBADF);
  size_t done = 0;
  const auto next = [&] { return position < 0 ? position : position + static_cast<int64_t>(done); };
  const bool mayWait = FiberPool::current() == nullptr;
  // A pipe gives what it has for now, and a file all that is asked for.
  while (done < into.size() && (remote.isLendable || mayWait)) {
    const auto count = broker().readHere(remote.id, into.subspan(done), next(), mayWait);
    if (!count) break;
    done += *count;
    if (*count == 0 || !remote.isLendable) return done;
  }
  while (done < into.size()) {
    const size_t wanted = std::min(into.size() - done, ipc::kMaxFileChunk);
    const auto reply =
        askOf(remote.id, {.operation = Operation::READ, .position = next(), .length = static_cast<int64_t>(wanted)});
    std::ranges::copy(reply.data, into.subspan(done).begin());
    done += reply.data.size();
    if (reply.data.size() < wanted) break;
  }
  return done;
}

uv_stat_t madeUpStatus(mode_t mode, size_t size) {
  uv_stat_t status{};
  status.st_mode = mode;
  status.st_nlink = 1;
  status.st_size = size;
  status.st_blksize = kPageBytes;
  return status;
}

/** The doubles of `describe` in the supervisor's operation.cc. */
uv_stat_t decodeStatus(Bytes data) {
  std::array<double, 18> fields{};
  std::memcpy(fields.data(), data.data(), sizeof fields);
  uv_stat_t status{};
  const double* next = fields.data();
  for (uint64_t* number : {&status.st_dev, &status.st_mode, &status.st_nlink, &status.st_uid, &status.st_gid,
                           &status.st_rdev, &status.st_blksize, &status.st_ino, &status.st_size, &status.st_blocks}) {
    *number = static_cast<uint64_t>(*next++);
  }
  for (uv_timespec_t* time : {&status.st_atim, &status.st_mtim, &status.st_ctim, &status.st_birthtim}) {
    time->tv_sec = static_cast<int64_t>(*next++);
    time->tv_nsec = static_cast<int64_t>(*next++);
  }
  return status;
}

void setReadsWhole(Call call) { readsWhole = call[0]->IsTrue(); }

/** It differs once the loop has turned, or the script has changed a file. */
void fileEpoch(Call call) {
  call.GetReturnValue().Set(static_cast<uint32_t>(Realm::of(call).surroundings().vitals().turns) + changes);
}

constexpr auto kNatives = std::to_array<Native>({
    {"setReadsWhole", setReadsWhole},
    {"fileEpoch", fileEpoch},
});
const Registration kRegistration(kNatives);

}  // namespace

ipc::Files::Reply ask(const Request& request) { return askOf(idOf(request), request); }

ipc::Failure attempt(const Request& request) { return sendAndCount(request, idOf(request)).failure; }

int open(const std::string& path, int flags, mode_t mode) {
  if (const auto device = kDevices.find(path); device != kDevices.end()) return keep(device->second);
  // One call then does the work of five.
  const bool isWhole = flags == O_RDONLY && (readsWhole || isInWork());
  const auto reply = ask({.operation = isWhole ? Operation::READ_FILE : Operation::OPEN,
                          .path = path,
                          .flags = flags,
                          .mode = mode & ~job.umask});
  if (reply.file == 0) return keep(Copy{.bytes = std::string(asText(reply.data))});
  return adopt(reply);
}

int adopt(const ipc::FileReply& reply) { return keep(remoteIn(reply)); }

void close(int fd) {
  const auto* open = std::get_if<Remote>(&fileAt(fd));
  const auto remote = open != nullptr ? std::optional(*open) : std::nullopt;
  table.erase(fd);
  if (remote) askOf(remote->id, {.operation = Operation::CLOSE});
}

size_t read(int fd, MutableBytes into, int64_t position) {
  if (std::holds_alternative<Null>(fileAt(fd))) return 0;
  auto* copy = std::get_if<Copy>(&fileAt(fd));
  if (copy == nullptr) return readRemote(fd, into, position);
  const size_t start = std::min(position < 0 ? copy->position : position, copy->bytes.size());
  const size_t count = copy->bytes.copy(reinterpret_cast<char*>(into.data()), into.size(), start);
  if (position < 0) copy->position += count;
  return count;
}

size_t write(int fd, Bytes data, int64_t position) {
  if (std::holds_alternative<Null>(fileAt(fd))) return data.size();
  if (const auto* stream = std::get_if<ipc::Stream>(&fileAt(fd))) {
    if (job.realm == nullptr || data.empty()) return data.size();
    const auto print = [stream = *stream, data] { job.realm->embedding().print(stream, "", asText(data)); };
    if (FiberPool::current() == nullptr) {
      print();
    } else {
      FiberPool::waitFor([&](const std::function<void()>& resume) {
        job.realm->io.post(Io::Phase::kPoll, print);
        resume();
      });
    }
    return data.size();
  }
  const uint32_t id = remoteOf(fd, EBADF).id;
  size_t done = 0;
  do {
    const Bytes chunk = data.subspan(done).first(std::min(data.size() - done, ipc::kMaxFileChunk));
    const int64_t at = position < 0 ? position : position + static_cast<int64_t>(done);
    done += askOf(id, {.operation = Operation::WRITE, .position = at, .data = chunk}).number;
  } while (done < data.size());
  return done;
}

uv_stat_t statusOf(int fd, const std::string& path, int flags) {
  if (fd < 0 && kDevices.contains(path)) return madeUpStatus(S_IFCHR | DEFFILEMODE, 0);
  if (fd >= 0) {
    const File& file = fileAt(fd);
    if (const auto* copy = std::get_if<Copy>(&file)) return madeUpStatus(S_IFREG | S_IRUSR, copy->bytes.size());
    if (isOutput(fd) || std::holds_alternative<Null>(file)) return madeUpStatus(S_IFCHR | DEFFILEMODE, 0);
  }
  return decodeStatus(ask({.operation = Operation::STAT, .fd = fd, .path = path, .flags = flags}).data);
}

bool isOpen(int fd) { return table.contains(fd); }

bool isOutput(int fd) { return isOpen(fd) && std::holds_alternative<ipc::Stream>(fileAt(fd)); }

bool isInput(int fd) { return isOpen(fd) && std::holds_alternative<Input>(fileAt(fd)); }

}  // namespace bulkhead::js::seam::files
