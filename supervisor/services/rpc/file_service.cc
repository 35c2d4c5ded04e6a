#include "supervisor/services/rpc/file_service.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "supervisor/base/violation.h"
#include "supervisor/services/files/contents.h"

namespace bulkhead {
namespace {

using files::Operation;
using ipc::sizeHint;

constexpr size_t kOpenFileBytes = 1 * kKiB;
/** For the slot: a file to read and one to write. As many more may come from files that it closes. */
constexpr size_t kSparePlaces = 2;

/** With room for its reply. */
size_t weightOf(const files::Request& request) {
  const size_t reply = request.operation == Operation::READ ? request.length : ipc::kMaxWholeFile;
  return request.path.size() + request.other.size() + request.data.size() + reply;
}

}  // namespace

FileService::FileService(Caller& caller)
    : caller_(caller),
      disk_(caller.tab.disk),
      scope_(std::make_shared<files::Scope>(caller.identity.permissions, caller.tab.cwd, caller.identity.input,
                                            caller.tab.writeQuota)) {}

FileService::~FileService() {
  scope_->ended = true;
  // Closing may take long.
  auto open = table_->removeAll();
  std::erase_if(open, [](const FileTable::File& file) { return file->inMemory != nullptr; });
  if (!open.empty()) disk_.submit([files = std::move(open)] {});
}

kj::Promise<void> FileService::perform(PerformContext call) {
  // The slot may have declined this for want of a place.
  if (isServingSlot_) restockSlot();
  return caller_.exclusively(performing_, [&] { return serve(call); });
}

kj::Promise<void> FileService::begin(BeginContext call) {
  require(++begun_ <= ipc::kMaxFileCalls, "it began too many file operations at once");
  return serve(call).then([this] {
    begun_--;
    caller_.traffic.answers++;
  });
}

template <typename Call>
kj::Promise<void> FileService::serve(Call call) {
  const auto asked = ipc::FileRequest::read(call.getParams().getRequest());
  const uint32_t id = asked.file;
  const auto request = std::make_shared<files::Request>(files::checkedCopyOf(asked));
  call.releaseParams();

  ipc::Result<Place> place = files::mayOpen(request->operation) ? takePlace() : Place{};
  request->file = table_->find(id);
  if (request->file) {
    if (request->operation == Operation::CLOSE) place = table_->remove(id);
    caller_.openFiles = std::min(caller_.openFiles, table_->size());
  } else if (id != 0) {
    place = ipc::fail(EBADF);
  }
  std::optional<Answer> known;
  if (!place || !isMounted(*request))
    known = place ? files::performCached(*scope_, *request) : std::unexpected(place.error());

  auto answer = [this, call, place = std::move(place)](Answer reply) mutable {
    auto out = call.initResults(sizeHint(reply ? reply->data.size() : 0));
    if (!reply) return caller_.report(reply.error(), out.initFailure());
    reply->toReply(reply->file ? table_->keep(reply->file, std::move(*place)) : 0).write(out);
  };
  if (known) {
    answer(std::move(*known));
    return kj::READY_NOW;
  }
  Charge charge(caller_.identity.account, weightOf(*request));
  return run(request).attach(std::move(charge)).then(std::move(answer));
}

bool FileService::isMounted(const files::Request& request) const {
  const Mounts& mounts = caller_.tab.mounts;
  if (!mounts.folder && !mounts.packages) return false;
  if (request.file) return request.file->inMemory != nullptr;
  const auto isThere = [&](const std::string& name) {
    const std::string path = normalPath(scope_->cwd, name);
    return !name.empty() && (mounts.isInFolder(path) || mounts.isInPackages(path));
  };
  return isThere(request.other) || (request.operation != Operation::SYMLINK && isThere(request.path));
}

kj::Promise<FileService::Answer> FileService::run(const std::shared_ptr<files::Request>& request) {
  if (!isMounted(*request)) return runOnPool(request);
  const Mounts& mounts = caller_.tab.mounts;
  if (request->file) return mounts.folder->perform(*request);
  const std::string path = normalPath(scope_->cwd, request->path);
  const bool hasTwoPaths = request->operation >= Operation::RENAME && request->operation <= Operation::SYMLINK;
  if (!hasTwoPaths) return mounts.isInFolder(path) ? mounts.folder->perform(*request) : runInPackages(request, path);
  const bool endsInFolder = mounts.isInFolder(normalPath(scope_->cwd, request->other));
  if (endsInFolder && (mounts.isInFolder(path) || request->operation == Operation::SYMLINK)) {
    return mounts.folder->perform(*request);
  }
  return request->operation == Operation::COPY ? copyBetweenMounts(*request) : Answer(ipc::fail(EXDEV));
}

kj::Promise<FileService::Answer> FileService::runInPackages(const std::shared_ptr<files::Request>& request,
                                                            const std::string& path) {
  return disk_.run(
      [packages = caller_.tab.mounts.packages, request, path] { return packages->perform(*request, path); });
}

kj::Promise<FileService::Answer> FileService::copyBetweenMounts(const files::Request& request) {
  const auto open = [this](const std::string& path, int flags) {
    files::Request opening{};
    opening.operation = Operation::OPEN;
    opening.path = path;
    opening.flags = flags;
    opening.mode = DEFFILEMODE;
    return run(std::make_shared<files::Request>(std::move(opening)));
  };
  const int flags = O_WRONLY | O_CREAT | O_TRUNC | (request.flags & O_EXCL);
  return open(request.path, O_RDONLY)
      .then([this, open, flags, other = request.other](const Answer& from) -> kj::Promise<Answer> {
        if (!from) return from;
        return open(other, flags).then([this, from = from->file](const Answer& to) -> kj::Promise<Answer> {
          return to ? copyRest(from, to->file) : to;
        });
      });
}

kj::Promise<FileService::Answer> FileService::copyRest(const std::shared_ptr<const files::OpenFile>& from,
                                                       const std::shared_ptr<const files::OpenFile>& to) {
  const auto step = [this](Operation operation, const std::shared_ptr<const files::OpenFile>& file, std::string data) {
    files::Request request{};
    request.operation = operation;
    request.file = file;
    request.position = -1;
    request.length = ipc::kMaxFileChunk;
    request.data = std::move(data);
    return run(std::make_shared<files::Request>(std::move(request)));
  };
  return step(Operation::READ, from, "").then([this, step, from, to](Answer piece) -> kj::Promise<Answer> {
    if (!piece || piece->data.empty()) return piece;
    const int64_t size = std::ssize(piece->data);
    return step(Operation::WRITE, to, std::move(piece->data))
        .then([this, from, to, size](const Answer& written) -> kj::Promise<Answer> {
          if (!written) return written;
          return written->number == size ? copyRest(from, to) : Answer(ipc::fail(ENOSPC));
        });
  });
}

ipc::Result<FileService::Place> FileService::takePlace() {
  TabResources& tab = caller_.tab;
  if (*tab.openFiles == ipc::kMaxOpenFiles) {
    return ipc::fail(EMFILE, fmt::format("a tab can have {} files open at once", ipc::kMaxOpenFiles));
  }
  auto share = DescriptorQuota::takeOne(tab.descriptors);
  if (!share) return ipc::fail(EMFILE, "the tab has its share of descriptors; a higher `ulimit -n` allows more");
  ++*tab.openFiles;
  return Place{.inTab = {nullptr, [count = tab.openFiles](void* /*none*/) { --*count; }},
               .share = std::move(share),
               .charge = {caller_.identity.account, kOpenFileBytes}};
}

kj::Promise<FileService::Answer> FileService::runOnPool(const std::shared_ptr<files::Request>& request) {
  auto done = disk_.run([scope = scope_, request] { return files::perform(*scope, *request); });
  return done.then([this, request](Answer reply) -> kj::Promise<Answer> {
    if (files::mustWaitForPeer(*request, reply)) return retryWhenReady(request);
    // The script has closed it meanwhile.
    if (request->file.use_count() == 1) disk_.submit([file = std::move(request->file)] {});
    return reply;
  });
}

kj::Promise<FileService::Answer> FileService::retryWhenReady(const std::shared_ptr<files::Request>& request) {
  using Observer = kj::UnixEventPort::FdObserver;
  auto place = takePlace();
  if (!place) return Answer(std::unexpected(place.error()));
  // epoll takes each descriptor once, and another call may be waiting for the same file.
  kj::AutoCloseFd copy(fcntl(request->file->fd, F_DUPFD_CLOEXEC, 0));
  const bool writes = request->operation == Operation::WRITE;
  kj::Own<Observer> observer;
  try {
    observer = kj::heap<Observer>(caller_.tab.events, copy, writes ? Observer::OBSERVE_WRITE : Observer::OBSERVE_READ);
  } catch (const kj::Exception&) {
    return Answer(ipc::fail(EAGAIN));
  }
  auto ready = writes ? observer->whenBecomesWritable() : observer->whenBecomesReadable();
  return ready.attach(kj::mv(observer)).attach(kj::mv(copy), std::move(*place)).then([this, request] {
    return runOnPool(request);
  });
}

kj::Promise<void> FileService::borrow(BorrowContext call) {
  call.initResults(sizeHint()).setReceipt(caller_.renewReceipt(call.getParams().getReceipt()));
  const auto file = table_->find(call.getParams().getFile());
  require(file && file->lendable != wire::Lendable::NO, "it asked for a file that is not lent");
  caller_.openFiles = table_->size();
  if (file->lendable == wire::Lendable::FILE) {
    caller_.hand({file->fd}, file);
  } else if (const auto pipe = std::make_shared<kj::AutoCloseFd>(files::reopenPipe(*file)); *pipe != nullptr) {
    caller_.hand({pipe->get()}, pipe);
  }
  return kj::READY_NOW;
}

// The slot

kj::Promise<void> FileService::openSlot(OpenSlotContext call) {
  call.initResults(sizeHint()).setReceipt(caller_.renewReceipt(call.getParams().getReceipt()));
  // A template's forks would share the memory, and mounts are only for the loop's own thread.
  const Mounts& mounts = caller_.tab.mounts;
  if (isServingSlot_ || caller_.identity.willFork || mounts.folder || mounts.packages) return kj::READY_NOW;
  if (!slotServer_ && hasPlentyOfPlaces()) makeSlot();
  if (!slotServer_) return kj::READY_NOW;
  restockSlot();
  isServingSlot_ = true;
  auto served = caller_.tab.slots.run([server = slotServer_] {
    server->serve();
    return true;
  });
  auto onServed = [this](bool /*done*/) {
    isServingSlot_ = false;
    table_->limitSparePlaces(0);
    caller_.openFiles = std::min(caller_.openFiles, table_->size());
  };
  slotServed_ = served.then(std::move(onServed)).eagerlyEvaluate(nullptr);
  return kj::READY_NOW;
}

bool FileService::hasPlentyOfPlaces() const {
  return *caller_.tab.openFiles < ipc::kMaxOpenFiles / 2 && caller_.tab.descriptors->hasPlenty();
}

void FileService::makeSlot() try {
  const auto memory = std::make_shared<kj::AutoCloseFd>(ipc::createMemory("bulkhead-files", ipc::FileSlot::kBytes));
  slotServer_ = std::make_shared<SlotServer>(ipc::FileSlot(*memory), scope_, table_, caller_.tab.isHosted);
  // With the thread's copy of a request.
  slotCharge_ = Charge(caller_.identity.account, 2 * ipc::FileSlot::kBytes);
  caller_.hand({memory->get()}, memory);
} catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the calls go on by RPC.
}

void FileService::restockSlot() {
  table_->limitSparePlaces(hasPlentyOfPlaces() ? 2 * kSparePlaces : 0);
  while (table_->sparePlaces() < kSparePlaces && hasPlentyOfPlaces()) {
    auto place = takePlace();
    if (!place) return;
    table_->addSparePlace(std::move(*place));
  }
}

}  // namespace bulkhead
