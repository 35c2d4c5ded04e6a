#include "ipc/files/files.h"

#include <sys/uio.h>

namespace bulkhead::ipc {
namespace {

using namespace std::chrono_literals;

/** Opening the slot or borrowing a descriptor costs about as much as it saves on this many calls. */
constexpr size_t kFewCalls = 8;
constexpr auto kLongestGapInRun = 1ms;

capnp::MessageSize sizeOf(const FileRequest& request) {
  return sizeHint(request.path.size() + request.other.size() + request.data.size());
}

}  // namespace

Files::Reply Files::perform(FileRequest request) {
  prepare(request);
  const bool mustFollow = std::exchange(hasBegunLately_, false) && begun_ > 0;
  if (!isSlotOpen()) {
    openSlotIfInRun();
  } else if (auto reply = mustFollow ? std::nullopt : slot_->ask(request)) {
    callsInRun_++;
    lastCallAt_.reset();
    return accept(Reply{std::move(*reply)});
  }
  auto call = server().performRequest(sizeOf(request));
  request.write(call.initRequest());
  auto message = link_.call(kj::mv(call));
  lastCallAt_ = Clock::now();
  return accept(kj::mv(message));
}

void Files::begin(FileRequest request, std::function<void(Reply)> onReply) {
  prepare(request);
  hasBegunLately_ = true;
  auto call = server().beginRequest(sizeOf(request));
  request.write(call.initRequest());
  link_.expect(kj::mv(call), [this, onReply = std::move(onReply)](capnp::Response<wire::FileReply>& message) {
    begun_--;
    onReply(accept(kj::mv(message)));
  });
  // The disk can work while the script goes on. Any that follow go out together, at the end of the turn.
  if (++begun_ == 1) link_.flush();
}

void Files::prepare(FileRequest& request) {
  // A path that is cut here is still too long to exist.
  request.path = request.path.substr(0, PATH_MAX);
  request.other = request.other.substr(0, PATH_MAX);
  request.data = request.data.first(std::min(request.data.size(), kMaxFileChunk));
  if (request.operation == wire::FileOperation::CLOSE) loans_.erase(request.file);
}

Files::Reply Files::accept(Reply reply) {
  if (reply.lendable != wire::Lendable::NO) {
    loans_[reply.file] = {.isPipe = reply.lendable == wire::Lendable::PIPE, .bytes = static_cast<size_t>(reply.number)};
  }
  return reply;
}

Files::Reply Files::accept(capnp::Response<wire::FileReply> message) {
  return accept(Reply{FileReply::read(message), kj::mv(message)});
}

void Files::openSlotIfInRun() {
  if (lastCallAt_ && Clock::now() - *lastCallAt_ > kLongestGapInRun) callsInRun_ = 0;
  if (++callsInRun_ < kFewCalls) return;
  callsInRun_ = 0;
  const auto descriptors = link_.callForDescriptors(server().openSlotRequest(sizeHint())).second;
  try {
    if (!descriptors.empty()) slot_.emplace(descriptors.front());
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the calls go on by RPC.
  }
}

std::optional<size_t> Files::readHere(uint32_t file, MutableBytes into, int64_t position, bool mayWait) {
  const auto found = loans_.find(file);
  if (found == loans_.end()) return std::nullopt;
  Loan& loan = found->second;
  if (loan.fd == nullptr) {
    const bool canAskInstead = loan.isPipe || (mayWait && into.size() <= kMaxWholeFile && isSlotOpen());
    if (canAskInstead && ++loan.smallReads < kFewCalls) return std::nullopt;
    loan.fd = borrow(file);
    if (loan.fd == nullptr) {
      loans_.erase(file);
      return std::nullopt;
    }
  }
  // A buffer of this size is mostly a fresh one.
  if (const size_t expected = std::min(into.size(), loan.bytes); expected >= 2 * kMiB) populate(into.first(expected));
  const iovec part{.iov_base = into.data(), .iov_len = into.size()};
  ssize_t count = preadv2(loan.fd, &part, 1, position, mayWait ? 0 : RWF_NOWAIT);
  // tmpfs and overlayfs cannot tell whether they would wait. They are local, so it is not for long.
  if (count < 0 && errno == EOPNOTSUPP) count = preadv2(loan.fd, &part, 1, position, 0);
  // Only the supervisor can tell a FIFO that has ended from one whose first writer is still to come.
  if (count < 0 || (count == 0 && loan.isPipe)) return std::nullopt;
  return count;
}

kj::AutoCloseFd Files::borrow(uint32_t file) {
  auto call = server().borrowRequest(sizeHint());
  call.setFile(file);
  auto descriptors = link_.callForDescriptors(kj::mv(call)).second;
  return descriptors.empty() ? nullptr : kj::mv(descriptors.front());
}

}  // namespace bulkhead::ipc
