// SQLite's way to files, which would go round libuv: https://sqlite.org/vfs.html
#include <fcntl.h>
#include <poll.h>
#include <sqlite3.h>
#include <sys/random.h>

#include <climits>
#include <cstring>
#include <filesystem>
#include <utility>

#include "ipc/base/architecture.h"
#include "ipc/files/locks.h"
#include "js-api/real_node/libuv/fibers.h"
#include "js-api/real_node/libuv/open_files.h"

namespace bulkhead::js::seam {
namespace {

using files::Error;
using files::Operation;
using ipc::LockAction;
using ipc::LockPlace;

// Places in a database's header.
constexpr int64_t kVersionAt = 18;
constexpr int64_t kChangeCountAt = 24;

/** Of the latest call that failed. SQLite's own errors name no cause. */
ipc::Failure latest;

template <typename Number>
Number numberAt(int fd, int64_t position) {
  Number number = 0;
  files::read(fd, {reinterpret_cast<uint8_t*>(&number), sizeof number}, position);
  return number;
}

/** Gives `code` if `body` throws. */
int attempt(int code, const auto& body) try {
  body();
  return SQLITE_OK;
} catch (const Error& error) {
  if (error.failure.code == EBUSY) return SQLITE_BUSY;
  latest = error.failure;
  return latest.code == EDQUOT || latest.code == ENOSPC ? SQLITE_FULL : code;
} catch (const std::bad_alloc&) {
  return SQLITE_IOERR_NOMEM;
}

class File : public sqlite3_file {
 public:
  File(int fd, bool isWritable, std::string newIn)
      : sqlite3_file{}, fd_(fd), isWritable_(isWritable), newIn_(std::move(newIn)) {}

  /** False if the file ends before `into` is full. */
  bool read(MutableBytes into, int64_t position) const {
    const size_t count = files::read(fd_, into, position);
    std::ranges::fill(into.subspan(count), 0);
    // Without a grant to write it has no lock, so a writer may have come.
    if (!isWritable_ && level_ != SQLITE_LOCK_NONE) {
      change(LockPlace::kShared, LockAction::kTest);
      if (numberAt<uint32_t>(fd_, kChangeCountAt) != changeCount_) throw Error(EBUSY);
    }
    return count == into.size();
  }

  void sync() {
    files::ask({.operation = Operation::SYNC, .fd = fd_});
    if (!newIn_.empty()) syncFolder(std::exchange(newIn_, ""));
  }

  /** The steps are those of SQLite's own code for Unix, with which it may share the file. */
  void lock(int level) {
    if (level_ >= level) return;
    if (hasLog()) {
      change(LockPlace::kShared, LockAction::kExclude);
      level = SQLITE_LOCK_EXCLUSIVE;
    } else if (level == SQLITE_LOCK_SHARED) {
      change(LockPlace::kPending, LockAction::kTest);
      change(LockPlace::kShared, LockAction::kShare);
      if (!isWritable_) changeCount_ = numberAt<uint32_t>(fd_, kChangeCountAt);
    } else if (level == SQLITE_LOCK_RESERVED) {
      change(LockPlace::kReserved, LockAction::kExclude);
    } else {
      if (level_ == SQLITE_LOCK_RESERVED) {
        change(LockPlace::kPending, LockAction::kExclude);
        level_ = SQLITE_LOCK_PENDING;
      }
      change(LockPlace::kShared, LockAction::kExclude);
    }
    level_ = level;
  }

  void unlock(int level) {
    if (level_ <= level || (hasLog() && level != SQLITE_LOCK_NONE)) return;
    change(LockPlace::kShared, level == SQLITE_LOCK_NONE ? LockAction::kRelease : LockAction::kShare);
    if (std::exchange(level_, level) == SQLITE_LOCK_SHARED) return;
    change(LockPlace::kPending, LockAction::kRelease);
    change(LockPlace::kReserved, LockAction::kRelease);
  }

  bool isReserved() const {
    return level_ > SQLITE_LOCK_SHARED || files::attempt(requestFor(LockPlace::kReserved, LockAction::kTest)).code != 0;
  }

  void* regionOfIndex(size_t region, size_t bytes) {
    while (logIndex_.size() <= region) logIndex_.emplace_back(bytes);
    return logIndex_[region].data();
  }

  void dropIndex() { logIndex_.clear(); }

  int fd() const { return fd_; }

  /** As in SQLite, it is no failure if the folder cannot be opened. */
  static void syncFolder(const std::string& path) {
    attempt(SQLITE_OK, [&] {
      const int folder = files::open(path, O_RDONLY | O_DIRECTORY, 0);
      files::attempt({.operation = Operation::SYNC, .fd = folder});
      files::close(folder);
    });
  }

 private:
  /** The index of a write-ahead log is in memory that nobody shares, so such a connection must be the only one. */
  bool hasLog() const { return pMethods->iVersion > 1; }

  files::Request requestFor(LockPlace place, LockAction action) const {
    return {.operation = Operation::LOCK,
            .fd = fd_,
            .mode = std::to_underlying(action),
            .position = std::to_underlying(place)};
  }

  void change(LockPlace place, LockAction action) const { files::ask(requestFor(place, action)); }

  int fd_;
  bool isWritable_;
  /** The folder of a new journal, until that has been written out. */
  std::string newIn_;
  int level_ = SQLITE_LOCK_NONE;
  uint32_t changeCount_ = 0;
  std::vector<std::vector<uint8_t>> logIndex_;
};

File& of(sqlite3_file* file) { return *static_cast<File*>(file); }

/** Version 1 has no write-ahead log, so SQLite keeps to a journal, with which connections can share a file. */
constexpr sqlite3_io_methods methodsOf(int version) {
  sqlite3_io_methods all{};
  all.iVersion = version;
  all.xClose = [](sqlite3_file* file) {
    const int fd = of(file).fd();
    std::destroy_at(&of(file));
    return attempt(SQLITE_IOERR_CLOSE, [&] { files::close(fd); });
  };
  all.xRead = [](sqlite3_file* file, void* into, int size, sqlite3_int64 at) {
    bool isWhole = true;
    const MutableBytes bytes(static_cast<uint8_t*>(into), size);
    const int code = attempt(SQLITE_IOERR_READ, [&] { isWhole = of(file).read(bytes, at); });
    return isWhole ? code : SQLITE_IOERR_SHORT_READ;
  };
  all.xWrite = [](sqlite3_file* file, const void* data, int size, sqlite3_int64 at) {
    const Bytes bytes(static_cast<const uint8_t*>(data), size);
    return attempt(SQLITE_IOERR_WRITE, [&] { files::write(of(file).fd(), bytes, at); });
  };
  all.xTruncate = [](sqlite3_file* file, sqlite3_int64 size) {
    return attempt(SQLITE_IOERR_TRUNCATE,
                   [&] { files::ask({.operation = Operation::TRUNCATE, .fd = of(file).fd(), .length = size}); });
  };
  all.xSync = [](sqlite3_file* file, int /*flags*/) { return attempt(SQLITE_IOERR_FSYNC, [&] { of(file).sync(); }); };
  all.xFileSize = [](sqlite3_file* file, sqlite3_int64* size) {
    return attempt(SQLITE_IOERR_FSTAT, [&] { *size = static_cast<int64_t>(files::statusOf(of(file).fd()).st_size); });
  };
  all.xLock = [](sqlite3_file* file, int level) { return attempt(SQLITE_IOERR_LOCK, [&] { of(file).lock(level); }); };
  all.xUnlock = [](sqlite3_file* file, int level) {
    return attempt(SQLITE_IOERR_UNLOCK, [&] { of(file).unlock(level); });
  };
  all.xCheckReservedLock = [](sqlite3_file* file, int* isSo) {
    return attempt(SQLITE_IOERR_CHECKRESERVEDLOCK, [&] { *isSo = of(file).isReserved() ? 1 : 0; });
  };
  all.xFileControl = [](sqlite3_file* /*file*/, int /*operation*/, void* /*argument*/) { return SQLITE_NOTFOUND; };
  all.xSectorSize = [](sqlite3_file* /*file*/) { return static_cast<int>(kPageBytes); };
  all.xDeviceCharacteristics = [](sqlite3_file* /*file*/) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; };
  all.xShmMap = [](sqlite3_file* file, int region, int size, int /*extends*/, void volatile** memory) {
    *memory = nullptr;
    return attempt(SQLITE_IOERR_SHMMAP, [&] { *memory = of(file).regionOfIndex(region, size); });
  };
  all.xShmLock = [](sqlite3_file* /*file*/, int /*first*/, int /*count*/, int /*flags*/) { return SQLITE_OK; };
  all.xShmBarrier = [](sqlite3_file* /*file*/) {};
  all.xShmUnmap = [](sqlite3_file* file, int /*deletes*/) { return of(file).dropIndex(), SQLITE_OK; };
  return all;
}

constexpr sqlite3_io_methods kWithJournal = methodsOf(1);
constexpr sqlite3_io_methods kWithLog = methodsOf(2);

std::string folderOf(const char* path) { return std::filesystem::path(path).parent_path(); }

int openFile(sqlite3_vfs* vfs, const char* path, sqlite3_file* file, int flags, int* outcome) {
  // A temporary file needs no grant, and counts as memory.
  auto* inMemory = static_cast<sqlite3_vfs*>(vfs->pAppData);
  if (path == nullptr) return inMemory->xOpen(inMemory, path, file, flags, outcome);
  file->pMethods = nullptr;
  const auto has = [&](int flag) { return (flags & flag) != 0; };
  const bool isDatabase = has(SQLITE_OPEN_MAIN_DB);
  const int creation = (has(SQLITE_OPEN_CREATE) ? O_CREAT : 0) | (has(SQLITE_OPEN_EXCLUSIVE) ? O_EXCL : 0);
  int fd = -1;
  const auto open = [&](int how) {
    return attempt(SQLITE_CANTOPEN, [&] {
      // A journal has the database's data, so no more users may read it.
      const bool isBeside = has(SQLITE_OPEN_MAIN_JOURNAL | SQLITE_OPEN_WAL);
      const mode_t mode = isBeside ? files::statusOf(-1, sqlite3_filename_database(path)).st_mode : 0644;
      fd = files::open(path, how, mode & ACCESSPERMS);
    });
  };
  int code = open(has(SQLITE_OPEN_READWRITE) ? O_RDWR | creation : O_RDONLY);
  if (code == SQLITE_CANTOPEN && isDatabase && has(SQLITE_OPEN_READWRITE)) {
    const ipc::Failure first = latest;
    code = open(O_RDONLY);
    latest = first;
    flags = (flags & ~(SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE)) | SQLITE_OPEN_READONLY;
  }
  if (code != SQLITE_OK) return code;
  const bool isImmutable = isDatabase && sqlite3_uri_boolean(path, "immutable", 0) != 0;
  bool hasLog = false;
  attempt(SQLITE_OK, [&] { hasLog = isDatabase && !isImmutable && numberAt<uint8_t>(fd, kVersionAt) == 2; });
  // Even a reader then needs the lock that only a writer gets.
  if (const int forReading = fd; hasLog && !has(SQLITE_OPEN_READWRITE)) {
    code = open(O_RDWR);
    attempt(SQLITE_OK, [&] { files::close(forReading); });
    if (code != SQLITE_OK) return code;
  }
  new (file) File(fd, hasLog || has(SQLITE_OPEN_READWRITE), !isDatabase && creation != 0 ? folderOf(path) : "");
  file->pMethods = hasLog ? &kWithLog : &kWithJournal;
  if (outcome != nullptr) *outcome = flags;
  return SQLITE_OK;
}

int removeFile(sqlite3_vfs* /*vfs*/, const char* path, int syncsFolder) {
  const int code = attempt(SQLITE_IOERR_DELETE, [&] { files::ask({.operation = Operation::UNLINK, .path = path}); });
  if (code != SQLITE_OK) return latest.code == ENOENT ? SQLITE_IOERR_DELETE_NOENT : code;
  if (syncsFolder != 0) File::syncFolder(folderOf(path));
  return SQLITE_OK;
}

int checkAccess(sqlite3_vfs* /*vfs*/, const char* path, int question, int* isSo) {
  *isSo = 0;
  const bool isOfExistence = question == SQLITE_ACCESS_EXISTS;
  const mode_t mode = isOfExistence ? F_OK : R_OK | W_OK;
  const int code = attempt(SQLITE_IOERR_ACCESS, [&] {
    const ipc::Failure failure = files::attempt({.operation = Operation::ACCESS, .path = path, .mode = mode});
    // A journal that is out of sight may be all that keeps the database whole.
    if (isOfExistence && failure.isRefusal()) throw Error(EACCES, "--allow-read must grant the database's folder");
    *isSo = failure.code == 0 && (!isOfExistence || files::statusOf(-1, path).st_size > 0) ? 1 : 0;
  });
  return latest.code == ENOENT ? SQLITE_OK : code;
}

/** Without links, so that all connections look for the same journal. */
int findFullPath(sqlite3_vfs* /*vfs*/, const char* path, int room, char* full) {
  std::string found = std::filesystem::path(job.cwd) / path;
  attempt(SQLITE_OK, [&] { found = asText(files::ask({.operation = Operation::REALPATH, .path = found}).data); });
  if (std::cmp_greater_equal(found.size(), room)) return SQLITE_CANTOPEN;
  full[found.copy(full, found.size())] = '\0';
  return SQLITE_OK;
}

sqlite3_vfs makeFileSystem() {
  sqlite3_vfs* inMemory = sqlite3_vfs_find("memdb");
  sqlite3_vfs vfs = *sqlite3_vfs_find(nullptr);
  vfs.iVersion = 2;
  vfs.szOsFile = std::max<int>(sizeof(File), inMemory->szOsFile);
  vfs.mxPathname = PATH_MAX;
  vfs.zName = "bulkhead";
  vfs.pAppData = inMemory;
  vfs.xOpen = openFile;
  vfs.xDelete = removeFile;
  vfs.xAccess = checkAccess;
  vfs.xFullPathname = findFullPath;
  vfs.xRandomness = [](sqlite3_vfs* /*vfs*/, int size, char* into) {
    return static_cast<int>(getrandom(into, size, 0));
  };
  vfs.xSleep = [](sqlite3_vfs* /*vfs*/, int microseconds) {
    poll(nullptr, 0, (microseconds + 999) / 1000);
    return microseconds;
  };
  return vfs;
}

}  // namespace

BULKHEAD_REPLACES int sqlite3_open_v2(const char* filename, sqlite3** ppDb, int flags, const char* zVfs) {
  static sqlite3_vfs vfs = makeFileSystem();
  sqlite3_vfs_register(&vfs, 1);
  latest = {};
  return BULKHEAD_ORIGINAL(sqlite3_open_v2)(filename, ppDb, flags, zVfs);
}

/** Adds the reason for a refusal. */
BULKHEAD_REPLACES const char* sqlite3_errmsg(sqlite3* db) {
  const char* plain = BULKHEAD_ORIGINAL(sqlite3_errmsg)(db);
  constexpr std::array kAboutFiles{SQLITE_CANTOPEN, SQLITE_FULL, SQLITE_IOERR, SQLITE_READONLY};
  if (latest.reason.empty() || !std::ranges::contains(kAboutFiles, sqlite3_errcode(db))) return plain;
  static std::string explained;
  explained = std::string(plain) + " (" + latest.reason + ')';
  return explained.c_str();
}

/** SQLite's mutexes would not keep a script from the database while a fiber waited in here. */
BULKHEAD_REPLACES int sqlite3_backup_step(sqlite3_backup* p, int nPage) {
  int code = SQLITE_OK;
  FiberPool::onMainStack([&] { code = BULKHEAD_ORIGINAL(sqlite3_backup_step)(p, nPage); });
  return code;
}

}  // namespace bulkhead::js::seam
