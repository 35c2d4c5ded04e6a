#include "supervisor/services/files/memory_folder.h"

#include <dirent.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <ranges>

#include "ipc/context/protocol.h"
#include "supervisor/services/files/locks.h"
#include "supervisor/services/files/memory_node.h"
#include "supervisor/services/files/system.h"

namespace bulkhead::files {
namespace {

/** Trees are walked and freed by recursion. */
constexpr size_t kDeepest = 64;
/** A host gets each file's whole name, which must not take much more than the file is charged with. */
constexpr size_t kLongestPath = 1024;
constexpr mode_t kUmask = 022;

template <typename Action>
auto attempt(const Action& action) -> ipc::Result<decltype(action())> try {
  if constexpr (std::is_void_v<decltype(action())>) {
    action();
    return {};
  } else {
    return action();
  }
} catch (const Error& error) {
  return std::unexpected(error.failure);
}

/** From the folder's root, with a slash before each name. */
std::string pathInside(const std::string& path) {
  if (path.empty() || path.contains('\0')) throw Error(ENOENT);
  if (path.size() >= PATH_MAX) throw Error(ENAMETOOLONG);
  const std::string normal = normalPath(std::string(MemoryFolder::kPath), path);
  if (!isWithin(MemoryFolder::kPath, normal)) throw Error(EACCES, "that name leads out of the sandbox's folder");
  return normal.substr(MemoryFolder::kPath.size());
}

/** Whether it may lie at that depth, under a path of that length, with all that is in it. */
bool fits(const MemoryNode& node, size_t depth, size_t length) {
  const auto fitsBelow = [&](const auto& it) { return fits(*it.second, depth + 1, length + 1 + it.first.size()); };
  return depth <= kDeepest && length <= kLongestPath && std::ranges::all_of(node.entries, fitsBelow);
}

void visitFiles(const MemoryNode& node, const std::string& path, const auto& visit) {
  if (!node.isFolder()) return visit(path.substr(1), node.size());
  for (const auto& [name, entry] : node.entries) visitFiles(*entry, std::string(path).append("/").append(name), visit);
}

MemoryNode& asFile(MemoryNode& node) {
  if (node.isFolder()) throw Error(EISDIR);
  return node;
}

std::string readSome(OpenInMemory& file, int64_t position, int64_t length) {
  if ((file.flags & O_ACCMODE) == O_WRONLY) throw Error(EBADF);
  std::string data;
  asFile(*file.node).read(position < 0 ? file.position : position, length, [&](std::string_view piece) {
    data += piece;
  });
  if (position < 0) file.position += std::ssize(data);
  return data;
}

int64_t writeSome(OpenInMemory& file, int64_t position, std::string_view data) {
  if ((file.flags & O_ACCMODE) == O_RDONLY) throw Error(EBADF);
  const int64_t asked = position < 0 ? file.position : position;
  const int64_t start = (file.flags & O_APPEND) != 0 ? file.node->size() : asked;
  file.node->write(start, data);
  if (position < 0) file.position = start + std::ssize(data);
  return std::ssize(data);
}

std::string listSome(OpenInMemory& folder) {
  if (!folder.node->isFolder()) throw Error(ENOTDIR);
  const auto& entries = folder.node->entries;
  std::string data;
  for (auto it = entries.upper_bound(folder.listed); it != entries.end() && data.size() < ipc::kMaxWholeFile / 2;
       ++it) {
    data.append(1, it->second->isFolder() ? DT_DIR : DT_REG).append(it->first) += '\0';
    folder.listed = it->first;
  }
  return data;
}

statx_timestamp toTimestamp(double seconds) {
  if (std::isnan(seconds) || std::abs(seconds) > 1e15) throw Error(EINVAL);
  statx_timestamp time{};
  time.tv_sec = static_cast<int64_t>(std::floor(seconds));
  time.tv_nsec = 1000 * std::min(std::lround((seconds - std::floor(seconds)) * 1e6), 999'999L);
  return time;
}

}  // namespace

bool MemoryFolder::covers(const std::string& absolutePath) { return isWithin(kPath, normalPath("/", absolutePath)); }

MemoryFolder::MemoryFolder(std::optional<int64_t> mostBytes)
    : room_(std::make_shared<MemoryRoom>(mostBytes)), root_(std::make_shared<MemoryNode>(room_, S_IFDIR | 0755)) {}

MemoryFolder::~MemoryFolder() = default;

void MemoryFolder::chargeTo(std::shared_ptr<Account> account) {
  room_->charge.emplace(std::move(account), room_->used);
}

// Names

MemoryFolder::Place MemoryFolder::find(const std::string& path) const {
  Place place{.folder = nullptr, .name = "", .node = root_};
  const std::string inside = pathInside(path);
  for (const auto part : std::views::split(inside, '/') | std::views::drop(1)) {
    if (!place.node || !place.node->isFolder()) throw Error(place.node ? ENOTDIR : ENOENT);
    place.folder = place.node;
    place.name = std::string_view(part);
    if (place.name.size() > NAME_MAX) throw Error(ENAMETOOLONG);
    const auto found = place.folder->entries.find(place.name);
    place.node = found == place.folder->entries.end() ? nullptr : found->second;
    place.depth++;
  }
  place.length = inside.empty() ? 0 : inside.size() - 1;
  if (path.ends_with('/') && place.node && !place.node->isFolder()) throw Error(ENOTDIR);
  return place;
}

MemoryFolder::Node MemoryFolder::existing(const std::string& path) const {
  Node node = find(path).node;
  if (!node) throw Error(ENOENT);
  return node;
}

MemoryFolder::Node MemoryFolder::create(const Place& place, mode_t mode) {
  if (place.depth > kDeepest || place.length > kLongestPath) throw Error(ENAMETOOLONG);
  const auto node = std::make_shared<MemoryNode>(room_, mode & ~kUmask);
  place.folder->touch();
  return place.folder->entries[place.name] = node;
}

OperationResult MemoryFolder::open(const std::string& path, int flags, mode_t mode) {
  const Place place = find(path);
  const bool creates = (flags & O_CREAT) != 0;
  if (place.node && creates && (flags & O_EXCL) != 0) throw Error(EEXIST);
  if (!place.node && (!creates || path.ends_with('/'))) throw Error(creates ? EISDIR : ENOENT);
  const Node node = place.node ? place.node : create(place, S_IFREG | (mode & ACCESSPERMS));
  if ((flags & O_DIRECTORY) != 0 && !node->isFolder()) throw Error(ENOTDIR);
  if ((flags & (O_ACCMODE | O_CREAT | O_TRUNC)) != O_RDONLY) asFile(*node);
  if ((flags & O_TRUNC) != 0) node->resize(0);
  const auto file = std::make_shared<OpenFile>();
  file->isOnDisk = true;
  file->inMemory = std::make_shared<OpenInMemory>(node, flags);
  return {.number = node->size(), .file = file};
}

bool MemoryFolder::makeFolder(const Request& request) {
  const Place place = find(request.path);
  if (place.node && ((request.flags & O_EXCL) != 0 || !place.node->isFolder())) throw Error(EEXIST);
  if (!place.node) create(place, S_IFDIR | (request.mode & ACCESSPERMS));
  return !place.node;
}

void MemoryFolder::unlink(const std::string& path, Operation how) {
  const Place place = find(path);
  if (!place.node) throw Error(ENOENT);
  if (how == Operation::UNLINK) asFile(*place.node);
  if (!place.folder) throw Error(EBUSY);
  if (how == Operation::RMDIR && !place.node->isFolder()) throw Error(ENOTDIR);
  if (how == Operation::RMDIR && !place.node->entries.empty()) throw Error(ENOTEMPTY);
  place.folder->entries.erase(place.name);
  place.folder->touch();
}

void MemoryFolder::rename(const std::string& from, const std::string& to) {
  const Place old = find(from);
  const Place fresh = find(to);
  if (!old.node) throw Error(ENOENT);
  if (old.node == fresh.node) return;
  if (!old.folder || !fresh.folder) throw Error(EBUSY);
  if (isWithin(pathInside(from), pathInside(to))) throw Error(EINVAL);
  if (fresh.node && fresh.node->isFolder() != old.node->isFolder())
    throw Error(old.node->isFolder() ? ENOTDIR : EISDIR);
  if (fresh.node && !fresh.node->entries.empty()) throw Error(ENOTEMPTY);
  const bool grows = fresh.depth > old.depth || fresh.length > old.length;
  if (grows && !fits(*old.node, fresh.depth, fresh.length)) throw Error(ENAMETOOLONG);
  fresh.folder->entries[fresh.name] = old.node;
  old.folder->entries.erase(old.name);
  old.folder->touch();
  fresh.folder->touch();
}

void MemoryFolder::copy(const Request& request) {
  const Node from = existing(request.path);
  asFile(*from);
  const Node to = open(request.other, O_WRONLY | O_CREAT | (request.flags & O_EXCL), from->mode).file->inMemory->node;
  if (to != from) to->copyFrom(*from);
}

// For a script

ipc::Result<OperationResult> MemoryFolder::perform(const Request& request) {
  return attempt([&] { return dispatch(request); });
}

OperationResult MemoryFolder::dispatch(const Request& request) {
  const auto file = [&]() -> OpenInMemory& {
    if (!request.file) throw Error(EBADF);
    return *request.file->inMemory;
  };
  const auto subject = [&] { return request.file ? file().node : existing(request.path); };
  switch (request.operation) {
    case Operation::OPEN:
      return open(request.path, request.flags, request.mode);
    case Operation::READ_FILE: {
      OperationResult opened = open(request.path, request.flags, DEFFILEMODE);
      if (std::cmp_greater(opened.number, ipc::kMaxWholeFile)) return opened;
      return {.data = readSome(*opened.file->inMemory, 0, opened.number)};
    }
    case Operation::WRITE_FILE:
      writeSome(*open(request.path, request.flags, request.mode).file->inMemory, -1, request.data);
      return {};
    case Operation::READ_FOLDER: {
      OperationResult opened = open(request.path, O_RDONLY | O_DIRECTORY, 0);
      opened.data = listSome(*opened.file->inMemory);
      if (opened.data.size() < ipc::kMaxWholeFile / 2) opened.file.reset();
      return opened;
    }
    case Operation::READ:
      return {.data = readSome(file(), request.position, request.length)};
    case Operation::WRITE:
      return {.number = writeSome(file(), request.position, request.data)};
    case Operation::LIST:
      return {.data = listSome(file())};
    case Operation::STAT:
      return {.data = describe(subject()->status())};
    case Operation::REALPATH:
      existing(request.path);
      return {.data = std::string(kPath) + pathInside(request.path)};
    case Operation::MKDIR:
      return {.number = makeFolder(request) ? 1 : 0};
    case Operation::SYNC:
      file();
      return {};
    case Operation::LOCK:
      file();
      lockInMemory(request.file->inMemory, request);
      return {};
    case Operation::CLOSE:
    case Operation::ACCESS:
      subject();
      return {};
    case Operation::TRUNCATE:
      if (request.file && (file().flags & O_ACCMODE) == O_RDONLY) throw Error(EINVAL);
      asFile(*subject()).resize(request.length);
      return {};
    case Operation::CHMOD:
      subject()->mode = (subject()->mode & S_IFMT) | (request.mode & ACCESSPERMS);
      return {};
    case Operation::UTIMES:
      subject()->accessed = toTimestamp(request.accessed);
      subject()->modified = toTimestamp(request.modified);
      return {};
    case Operation::RMDIR:
    case Operation::UNLINK:
    case Operation::REMOVE_TREE:
      unlink(request.path, request.operation);
      return {};
    case Operation::RENAME:
      rename(request.path, request.other);
      return {};
    case Operation::COPY:
      copy(request);
      return {};
    case Operation::LINK:
    case Operation::SYMLINK:
      throw Error(EPERM, "a sandbox's files cannot have links");
    default:
      subject();
      throw Error(EINVAL);
  }
}

// For its host

ipc::Result<> MemoryFolder::readPieces(const std::string& path,
                                       const std::function<void(std::string_view)>& add) const {
  return attempt([&] {
    const Node node = existing(path);
    asFile(*node).read(0, node->size(), add);
  });
}

ipc::Result<std::string> MemoryFolder::read(const std::string& path, size_t mostBytes) const {
  return attempt([&] {
    const Node node = existing(path);
    if (std::cmp_greater(node->size(), mostBytes)) throw Error(EFBIG);
    std::string contents;
    contents.reserve(node->size());
    asFile(*node).read(0, node->size(), [&](std::string_view piece) { contents += piece; });
    return contents;
  });
}

ipc::Result<> MemoryFolder::write(const std::string& path, std::string_view contents) {
  return attempt([&] {
    const std::string inside = pathInside(path);
    for (size_t end = inside.find('/', 1); end != std::string::npos; end = inside.find('/', end + 1)) {
      if (const Place place = find(inside.substr(1, end)); !place.node) create(place, S_IFDIR | ACCESSPERMS);
    }
    const Node old = find(path).node;
    room_->require(std::ssize(contents) + (old ? -old->size() : MemoryNode::kOwnBytes));
    writeSome(*open(path, O_WRONLY | O_CREAT | O_TRUNC, DEFFILEMODE).file->inMemory, 0, contents);
  });
}

ipc::Result<> MemoryFolder::list(const std::string& path,
                                 const std::function<void(const std::string&, size_t)>& visit) const {
  return attempt([&] { visitFiles(*existing(path), pathInside(path), visit); });
}

ipc::Result<> MemoryFolder::remove(const std::string& path) {
  return attempt([&] { unlink(path, Operation::REMOVE_TREE); });
}

}  // namespace bulkhead::files
