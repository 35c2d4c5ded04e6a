// libuv's file functions: https://docs.libuv.org/en/v1.x/fs.html
#include <dirent.h>
#include <fcntl.h>
#include <sys/random.h>

#include <algorithm>
#include <list>
#include <ranges>

#include "ipc/base/architecture.h"
#include "ipc/context/protocol.h"
#include "js-api/natives.h"
#include "js-api/real_node/libuv/fibers.h"
#include "js-api/real_node/libuv/open_files.h"
#include "js-api/real_node/libuv/work.h"

namespace bulkhead::js::seam {
namespace {

using files::Error;
using files::Operation;

struct Entry {
  std::string name;
  uv_dirent_type_t type;
};

/** What a request points to, until it is cleaned up. */
struct Kept {
  std::string path;
  std::string text{};
  std::deque<Entry> entries{};
  size_t nextEntry = 0;
  uv_statfs_t disk{};
};

struct Folder : uv_dir_t {
  int fd;
  std::deque<Entry> unread;
};

/** Returns the request's result, which may be a negative errno. It is given the request's path. */
using Body = std::move_only_function<ssize_t(const std::string& path)>;

FiberPool pool(ipc::kMaxFileCalls - kMostWorkAtOnce);

/** A script that has stopped reading its input may end, though a read of it waits. */
bool inputHolds = true;
std::list<Pending> readsOfInput;

Kept& keptBy(uv_fs_t* req) { return *static_cast<Kept*>(req->reserved[0]); }

ipc::Failure complete(uv_fs_t* req, Body& body) try {
  req->result = body(keptBy(req).path);
  return {.code = static_cast<int>(std::max<ssize_t>(-req->result, 0))};
} catch (const Error& error) {
  req->result = -error.failure.code;
  return error.failure;
}

int run(uv_loop_t* loop, uv_fs_t* req, uv_fs_type type, const char* path, uv_fs_cb cb, Body body, int fd = -1) {
  req->type = UV_FS;
  req->fs_type = type;
  req->loop = loop;
  req->cb = cb;
  req->result = 0;
  req->ptr = nullptr;
  req->reserved[0] = new Kept{.path = path != nullptr ? path : ""};
  req->path = path != nullptr ? keptBy(req).path.c_str() : nullptr;
  if (cb == nullptr) {
    toStatus(complete(req, body));
    return static_cast<int>(req->result);
  }
  const Pending pending;
  const auto ofInput = files::isInput(fd) ? readsOfInput.insert(readsOfInput.end(), pending) : readsOfInput.end();
  if (ofInput != readsOfInput.end()) pending.setHolds(inputHolds);
  auto work = [=, body = std::move(body)] mutable {
    pending.finish([=, failure = complete(req, body)] {
      if (ofInput != readsOfInput.end()) readsOfInput.erase(ofInput);
      toStatus(failure);
      cb(req);
    });
  };
  // What a script prints is out once the call has returned.
  files::isOutput(fd) ? work() : pool.submit({.work = std::move(work), .then = [] {}});
  return 0;
}

/** For an operation whose reply says nothing. */
int runPlainly(uv_loop_t* loop, uv_fs_t* req, uv_fs_type type, const char* path, uv_fs_cb cb, files::Request request) {
  return run(loop, req, type, path, cb, [path, request = std::move(request)](const std::string& kept) mutable {
    if (path == nullptr && request.fd < 0) throw Error(EBADF);
    request.path = kept;
    const ipc::Failure failure = files::attempt(request);
    if (!failure.reason.empty()) throw Error(failure.code, failure.reason);
    return -failure.code;
  });
}

int runForStatus(uv_loop_t* loop, uv_fs_t* req, uv_fs_type type, const char* path, int fd, uv_fs_cb cb) {
  return run(loop, req, type, path, cb, [=](const std::string& kept) {
    if (path == nullptr && fd < 0) throw Error(EBADF);
    req->statbuf = files::statusOf(fd, kept, type == UV_FS_LSTAT ? O_NOFOLLOW : 0);
    req->ptr = &req->statbuf;
    return 0;
  });
}

int runForText(uv_loop_t* loop, uv_fs_t* req, uv_fs_type type, const char* path, uv_fs_cb cb, Operation operation) {
  return run(loop, req, type, path, cb, [=](const std::string& kept) {
    keptBy(req).text = asText(files::ask({.operation = operation, .path = kept}).data);
    req->ptr = keptBy(req).text.data();
    return 0;
  });
}

/** Succeeds where it would change nothing. */
int runForOwner(uv_loop_t* loop, uv_fs_t* req, uv_fs_type type, const char* path, int fd, uv_uid_t uid, uv_gid_t gid,
                uv_fs_cb cb) {
  return run(loop, req, type, path, cb, [=](const std::string& kept) {
    const uv_stat_t status = files::statusOf(fd, kept, type == UV_FS_LCHOWN ? O_NOFOLLOW : 0);
    const auto keeps = [](uint32_t wanted, uint64_t present) {
      return wanted == UINT32_MAX || wanted == kNobody || wanted == present;
    };
    if (keeps(uid, status.st_uid) && keeps(gid, status.st_gid)) return 0;
    throw Error(EPERM, "a sandbox cannot give a file to another owner");
  });
}

MutableBytes memoryOf(const uv_buf_t& buffer) { return {reinterpret_cast<uint8_t*>(buffer.base), buffer.len}; }

Body readInto(std::span<const uv_buf_t> bufs, int file, int64_t offset) {
  return [=, buffers = std::vector(std::from_range, bufs)](const std::string& /*path*/) {
    ssize_t done = 0;
    for (const uv_buf_t& buffer : buffers) {
      const size_t count = files::read(file, memoryOf(buffer), offset < 0 ? -1 : offset + done);
      done += static_cast<ssize_t>(count);
      if (count < buffer.len) break;
    }
    return done;
  };
}

/** Joins small buffers, of which a stream gives thousands at once, since each write is a call to the supervisor. */
Body writeFrom(std::span<const uv_buf_t> bufs, int file, int64_t offset) {
  constexpr size_t kMostJoined = 64 * kKiB;
  return [=, buffers = std::vector(std::from_range, bufs)](const std::string& /*path*/) {
    ssize_t done = 0;
    std::vector<uint8_t> joined;
    for (auto next = buffers.begin(); next != buffers.end();) {
      Bytes data = memoryOf(*next++);
      const auto nextFits = [&] { return next != buffers.end() && data.size() + next->len <= kMostJoined; };
      if (nextFits()) joined.assign_range(data);
      for (; nextFits(); data = joined) joined.append_range(memoryOf(*next++));
      const size_t count = files::write(file, data, offset < 0 ? -1 : offset + done);
      done += static_cast<ssize_t>(count);
      if (count < data.size()) break;
    }
    return done;
  };
}

/** `create` fails with EEXIST if the name is taken. */
template <typename Create>
ssize_t createUnderNewName(std::string& pattern, Create create) {
  constexpr std::string_view kBlanks = "XXXXXX";
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  if (!pattern.ends_with(kBlanks)) throw Error(EINVAL);
  while (true) {
    const auto blanks = std::span(pattern).last(kBlanks.size());
    std::ignore = getrandom(blanks.data(), blanks.size(), 0);
    for (char& letter : blanks) letter = kLetters[static_cast<uint8_t>(letter) % kLetters.size()];
    try {
      return create();
    } catch (const Error& error) {
      if (error.failure.code != EEXIST) throw;
    }
  }
}

uv_dirent_type_t typeOf(uint8_t type) {
  static constexpr std::array<uint8_t, 8> kInOrderOfLibuv{DT_UNKNOWN, DT_REG,  DT_DIR, DT_LNK,
                                                          DT_FIFO,    DT_SOCK, DT_CHR, DT_BLK};
  const auto* found = std::ranges::find(kInOrderOfLibuv, type);
  return static_cast<uv_dirent_type_t>((found - kInOrderOfLibuv.begin()) % kInOrderOfLibuv.size());
}

/** False if the reply has none. */
bool appendEntries(const ipc::FileReply& reply, std::deque<Entry>& entries) {
  for (std::string_view rest = asText(reply.data); !rest.empty(); rest.remove_prefix(entries.back().name.size() + 2)) {
    entries.push_back({.name = std::string(rest.substr(1, rest.find('\0', 1) - 1)), .type = typeOf(rest.front())});
  }
  return !reply.data.empty();
}

void holdInput(Call call) {
  inputHolds = call[0]->IsTrue();
  for (const Pending& read : readsOfInput) read.setHolds(inputHolds);
}

/** Returns libuv's status. */
void removeTree(Call call) {
  uv_fs_t req;
  const std::string path(asText(contentsOf(call[0])));
  call.GetReturnValue().Set(
      runPlainly(nullptr, &req, UV_FS_RMDIR, path.c_str(), nullptr, {.operation = Operation::REMOVE_TREE}));
  uv_fs_req_cleanup(&req);
}

constexpr auto kNatives = std::to_array<Native>({{"holdInput", holdInput}, {"removeTree", removeTree}});
const Registration kRegistration(kNatives);

}  // namespace

BULKHEAD_REPLACES void uv_fs_req_cleanup(uv_fs_t* req) {
  delete static_cast<Kept*>(std::exchange(req->reserved[0], nullptr));
  req->path = nullptr;
  req->ptr = nullptr;
}

BULKHEAD_REPLACES uv_handle_type uv_guess_handle(uv_file file) {
  return files::isOpen(file) ? UV_FILE : UV_UNKNOWN_HANDLE;
}

// Contents

BULKHEAD_REPLACES int uv_fs_open(uv_loop_t* loop, uv_fs_t* req, const char* path, int flags, int mode, uv_fs_cb cb) {
  return run(loop, req, UV_FS_OPEN, path, cb, [=](const std::string& kept) { return files::open(kept, flags, mode); });
}

BULKHEAD_REPLACES int uv_fs_close(uv_loop_t* loop, uv_fs_t* req, uv_file file, uv_fs_cb cb) {
  return run(loop, req, UV_FS_CLOSE, nullptr, cb, [=](const std::string& /*path*/) { return files::close(file), 0; });
}

BULKHEAD_REPLACES int uv_fs_read(uv_loop_t* loop, uv_fs_t* req, uv_file file, const uv_buf_t* bufs, unsigned nbufs,
                                 int64_t offset, uv_fs_cb cb) {
  return run(loop, req, UV_FS_READ, nullptr, cb, readInto({bufs, nbufs}, file, offset), file);
}

BULKHEAD_REPLACES int uv_fs_write(uv_loop_t* loop, uv_fs_t* req, uv_file file, const uv_buf_t* bufs, unsigned nbufs,
                                  int64_t offset, uv_fs_cb cb) {
  return run(loop, req, UV_FS_WRITE, nullptr, cb, writeFrom({bufs, nbufs}, file, offset), file);
}

BULKHEAD_REPLACES int uv_fs_fsync(uv_loop_t* loop, uv_fs_t* req, uv_file file, uv_fs_cb cb) {
  return runPlainly(loop, req, UV_FS_FSYNC, nullptr, cb, {.operation = Operation::SYNC, .fd = file});
}

BULKHEAD_REPLACES int uv_fs_fdatasync(uv_loop_t* loop, uv_fs_t* req, uv_file file, uv_fs_cb cb) {
  return uv_fs_fsync(loop, req, file, cb);
}

BULKHEAD_REPLACES int uv_fs_ftruncate(uv_loop_t* loop, uv_fs_t* req, uv_file file, int64_t offset, uv_fs_cb cb) {
  return runPlainly(loop, req, UV_FS_FTRUNCATE, nullptr, cb,
                    {.operation = Operation::TRUNCATE, .fd = file, .length = offset});
}

BULKHEAD_REPLACES int uv_fs_copyfile(uv_loop_t* loop, uv_fs_t* req, const char* path, const char* new_path, int flags,
                                     uv_fs_cb cb) {
  return run(loop, req, UV_FS_COPYFILE, path, cb, [flags, other = std::string(new_path)](const std::string& kept) {
    if ((flags & UV_FS_COPYFILE_FICLONE_FORCE) != 0) throw Error(ENOTSUP);
    const int exclusive = (flags & UV_FS_COPYFILE_EXCL) != 0 ? O_EXCL : 0;
    files::ask({.operation = Operation::COPY, .path = kept, .other = other, .flags = exclusive});
    return 0;
  });
}

// What is known of a file

BULKHEAD_REPLACES int uv_fs_stat(uv_loop_t* loop, uv_fs_t* req, const char* path, uv_fs_cb cb) {
  return runForStatus(loop, req, UV_FS_STAT, path, -1, cb);
}

BULKHEAD_REPLACES int uv_fs_lstat(uv_loop_t* loop, uv_fs_t* req, const char* path, uv_fs_cb cb) {
  return runForStatus(loop, req, UV_FS_LSTAT, path, -1, cb);
}

BULKHEAD_REPLACES int uv_fs_fstat(uv_loop_t* loop, uv_fs_t* req, uv_file file, uv_fs_cb cb) {
  return runForStatus(loop, req, UV_FS_FSTAT, nullptr, file, cb);
}

/** Every disk is an empty terabyte, so that a script learns nothing of the machine's. A write tells what fits. */
BULKHEAD_REPLACES int uv_fs_statfs(uv_loop_t* loop, uv_fs_t* req, const char* path, uv_fs_cb cb) {
  return run(loop, req, UV_FS_STATFS, path, cb, [req](const std::string& kept) {
    files::statusOf(-1, kept);
    constexpr uint64_t kBlocks = (uint64_t{1} << 40) / kPageBytes;
    uv_statfs_t& disk = keptBy(req).disk;
    disk.f_bsize = disk.f_frsize = kPageBytes;
    disk.f_blocks = disk.f_bfree = disk.f_bavail = disk.f_files = disk.f_ffree = kBlocks;
    req->ptr = &disk;
    return 0;
  });
}

BULKHEAD_REPLACES int uv_fs_access(uv_loop_t* loop, uv_fs_t* req, const char* path, int mode, uv_fs_cb cb) {
  return runPlainly(loop, req, UV_FS_ACCESS, path, cb,
                    {.operation = Operation::ACCESS, .mode = static_cast<mode_t>(mode)});
}

BULKHEAD_REPLACES int uv_fs_chmod(uv_loop_t* loop, uv_fs_t* req, const char* path, int mode, uv_fs_cb cb) {
  return runPlainly(loop, req, UV_FS_CHMOD, path, cb,
                    {.operation = Operation::CHMOD, .mode = static_cast<mode_t>(mode)});
}

BULKHEAD_REPLACES int uv_fs_fchmod(uv_loop_t* loop, uv_fs_t* req, uv_file file, int mode, uv_fs_cb cb) {
  return runPlainly(loop, req, UV_FS_FCHMOD, nullptr, cb,
                    {.operation = Operation::CHMOD, .fd = file, .mode = static_cast<mode_t>(mode)});
}

BULKHEAD_REPLACES int uv_fs_utime(uv_loop_t* loop, uv_fs_t* req, const char* path, double atime, double mtime,
                                  uv_fs_cb cb) {
  return runPlainly(loop, req, UV_FS_UTIME, path, cb,
                    {.operation = Operation::UTIMES, .accessed = atime, .modified = mtime});
}

BULKHEAD_REPLACES int uv_fs_lutime(uv_loop_t* loop, uv_fs_t* req, const char* path, double atime, double mtime,
                                   uv_fs_cb cb) {
  return runPlainly(loop, req, UV_FS_LUTIME, path, cb,
                    {.operation = Operation::UTIMES, .flags = O_NOFOLLOW, .accessed = atime, .modified = mtime});
}

BULKHEAD_REPLACES int uv_fs_futime(uv_loop_t* loop, uv_fs_t* req, uv_file file, double atime, double mtime,
                                   uv_fs_cb cb) {
  return runPlainly(loop, req, UV_FS_FUTIME, nullptr, cb,
                    {.operation = Operation::UTIMES, .fd = file, .accessed = atime, .modified = mtime});
}

BULKHEAD_REPLACES int uv_fs_chown(uv_loop_t* loop, uv_fs_t* req, const char* path, uv_uid_t uid, uv_gid_t gid,
                                  uv_fs_cb cb) {
  return runForOwner(loop, req, UV_FS_CHOWN, path, -1, uid, gid, cb);
}

BULKHEAD_REPLACES int uv_fs_lchown(uv_loop_t* loop, uv_fs_t* req, const char* path, uv_uid_t uid, uv_gid_t gid,
                                   uv_fs_cb cb) {
  return runForOwner(loop, req, UV_FS_LCHOWN, path, -1, uid, gid, cb);
}

BULKHEAD_REPLACES int uv_fs_fchown(uv_loop_t* loop, uv_fs_t* req, uv_file file, uv_uid_t uid, uv_gid_t gid,
                                   uv_fs_cb cb) {
  return runForOwner(loop, req, UV_FS_FCHOWN, nullptr, file, uid, gid, cb);
}

// Names

BULKHEAD_REPLACES int uv_fs_realpath(uv_loop_t* loop, uv_fs_t* req, const char* path, uv_fs_cb cb) {
  return runForText(loop, req, UV_FS_REALPATH, path, cb, Operation::REALPATH);
}

BULKHEAD_REPLACES int uv_fs_readlink(uv_loop_t* loop, uv_fs_t* req, const char* path, uv_fs_cb cb) {
  return runForText(loop, req, UV_FS_READLINK, path, cb, Operation::READLINK);
}

BULKHEAD_REPLACES int uv_fs_unlink(uv_loop_t* loop, uv_fs_t* req, const char* path, uv_fs_cb cb) {
  return runPlainly(loop, req, UV_FS_UNLINK, path, cb, {.operation = Operation::UNLINK});
}

BULKHEAD_REPLACES int uv_fs_rename(uv_loop_t* loop, uv_fs_t* req, const char* path, const char* new_path, uv_fs_cb cb) {
  return runPlainly(loop, req, UV_FS_RENAME, path, cb, {.operation = Operation::RENAME, .other = new_path});
}

BULKHEAD_REPLACES int uv_fs_link(uv_loop_t* loop, uv_fs_t* req, const char* path, const char* new_path, uv_fs_cb cb) {
  return runPlainly(loop, req, UV_FS_LINK, path, cb, {.operation = Operation::LINK, .other = new_path});
}

BULKHEAD_REPLACES int uv_fs_symlink(uv_loop_t* loop, uv_fs_t* req, const char* path, const char* new_path,
                                    int /*flags*/, uv_fs_cb cb) {
  return runPlainly(loop, req, UV_FS_SYMLINK, path, cb, {.operation = Operation::SYMLINK, .other = new_path});
}

BULKHEAD_REPLACES int uv_fs_mkstemp(uv_loop_t* loop, uv_fs_t* req, const char* tpl, uv_fs_cb cb) {
  return run(loop, req, UV_FS_MKSTEMP, tpl, cb, [req](const std::string& kept) {
    return createUnderNewName(keptBy(req).path,
                              [&] { return files::open(kept, O_RDWR | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR); });
  });
}

// Folders

BULKHEAD_REPLACES int uv_fs_mkdir(uv_loop_t* loop, uv_fs_t* req, const char* path, int mode, uv_fs_cb cb) {
  return runPlainly(loop, req, UV_FS_MKDIR, path, cb,
                    {.operation = Operation::MKDIR, .flags = O_EXCL, .mode = mode & ~job.umask});
}

BULKHEAD_REPLACES int uv_fs_mkdtemp(uv_loop_t* loop, uv_fs_t* req, const char* tpl, uv_fs_cb cb) {
  return run(loop, req, UV_FS_MKDTEMP, tpl, cb, [req](const std::string& kept) {
    return createUnderNewName(keptBy(req).path, [&] {
      return files::ask({.operation = Operation::MKDIR, .path = kept, .flags = O_EXCL, .mode = S_IRWXU}), 0;
    });
  });
}

BULKHEAD_REPLACES int uv_fs_rmdir(uv_loop_t* loop, uv_fs_t* req, const char* path, uv_fs_cb cb) {
  return runPlainly(loop, req, UV_FS_RMDIR, path, cb, {.operation = Operation::RMDIR});
}

BULKHEAD_REPLACES int uv_fs_scandir(uv_loop_t* loop, uv_fs_t* req, const char* path, int /*flags*/, uv_fs_cb cb) {
  return run(loop, req, UV_FS_SCANDIR, path, cb, [req](const std::string& kept) {
    auto& entries = keptBy(req).entries;
    const auto first = files::ask({.operation = Operation::READ_FOLDER, .path = kept});
    appendEntries(first, entries);
    if (first.file != 0) {
      const int fd = files::adopt(first);
      while (appendEntries(files::ask({.operation = Operation::LIST, .fd = fd}), entries)) {
      }
      files::close(fd);
    }
    std::ranges::sort(entries, {}, &Entry::name);
    return std::ssize(entries);
  });
}

BULKHEAD_REPLACES int uv_fs_scandir_next(uv_fs_t* req, uv_dirent_t* ent) {
  if (req->result < 0) return static_cast<int>(req->result);
  Kept& kept = keptBy(req);
  if (kept.nextEntry == kept.entries.size()) return UV_EOF;
  const Entry& entry = kept.entries[kept.nextEntry++];
  *ent = {.name = entry.name.c_str(), .type = entry.type};
  return 0;
}

BULKHEAD_REPLACES int uv_fs_opendir(uv_loop_t* loop, uv_fs_t* req, const char* path, uv_fs_cb cb) {
  return run(loop, req, UV_FS_OPENDIR, path, cb, [req](const std::string& kept) {
    const int fd = files::open(kept, O_RDONLY | O_DIRECTORY, 0);
    req->ptr = static_cast<uv_dir_t*>(new Folder{{}, fd, {}});
    return 0;
  });
}

BULKHEAD_REPLACES int uv_fs_readdir(uv_loop_t* loop, uv_fs_t* req, uv_dir_t* dir, uv_fs_cb cb) {
  return run(loop, req, UV_FS_READDIR, nullptr, cb, [req, dir](const std::string& /*path*/) {
    auto& folder = *static_cast<Folder*>(dir);
    if (folder.unread.empty())
      appendEntries(files::ask({.operation = Operation::LIST, .fd = folder.fd}), folder.unread);
    auto& given = keptBy(req).entries;
    for (; !folder.unread.empty() && given.size() < dir->nentries; folder.unread.pop_front()) {
      const Entry& entry = given.emplace_back(std::move(folder.unread.front()));
      dir->dirents[given.size() - 1] = {.name = entry.name.c_str(), .type = entry.type};
    }
    req->ptr = dir;
    return std::ssize(given);
  });
}

BULKHEAD_REPLACES int uv_fs_closedir(uv_loop_t* loop, uv_fs_t* req, uv_dir_t* dir, uv_fs_cb cb) {
  return run(loop, req, UV_FS_CLOSEDIR, nullptr, cb, [dir](const std::string& /*path*/) {
    return files::close(std::unique_ptr<Folder>(static_cast<Folder*>(dir))->fd), 0;
  });
}

}  // namespace bulkhead::js::seam
