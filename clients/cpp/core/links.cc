#include "clients/cpp/core/links.h"

#include "clients/cpp/core/hosted_sandbox.h"

namespace bulkhead::core {
namespace {

/** docs/embedding.md states these. */
constexpr size_t kBytesOfSandboxLink = 512;
constexpr size_t kBytesOfHostLink = 2 * kKiB;

/** A sandbox forgets a stream when that is cancelled, a little before its host does. */
constexpr size_t kMostBorrowed = ipc::kMostSandboxLinks + (ipc::kMostSandboxLinks / 4);

}  // namespace

class Link final : public Callable, public std::enable_shared_from_this<Link> {
 public:
  Link(std::shared_ptr<HostedSandbox> sandbox, uint32_t id, const Bounds& bounds)
      : sandbox_(std::move(sandbox)), id_(id), bounds_(bounds) {}
  Link(const Link&) = delete;
  ~Link() override { sandbox_->dropLink(id_); }

  void call(const Call& call, Done<Incoming> done, const Blocking* blocking) override {
    if (call.kind == Call::kPull)
      std::call_once(isRead_, [this] { reading_ = sandbox_->hub_->tally().otherWork.enter(); });
    const Bounds& usual = call.kind == Call::kInvoke ? sandbox_->spec_.bounds : bounds_;
    sandbox_->callLink(call, {.id = id_, .handle = shared_from_this()}, usual, std::move(done), blocking);
  }

  size_t maxValueBytes(const Limits& limits) const override {
    return std::max<size_t>(sandbox_->maxValueBytes(limits), bounds_.maxValueBytes());
  }
  CallFailure unreadable(std::string_view why) override { return sandbox_->unreadable(why); }

 private:
  const std::shared_ptr<HostedSandbox> sandbox_;
  const uint32_t id_;
  /** Of the call that gave it. */
  const Bounds bounds_;
  std::once_flag isRead_;
  Gauge::Entry reading_;
};

std::optional<LinkRange> linksOf(const ipc::Frame& frame) {
  if ((frame.flags & ipc::Frame::kHasLinks) == 0) return std::nullopt;
  return LinkRange{.first = frame.firstLink, .count = frame.linkCount};
}

Incoming receive(HostedSandbox& sandbox, Bytes clone, std::optional<LinkRange> links, const Bounds& bounds) {
  Incoming incoming{.clone = clone};
  if (!links) return incoming;
  const auto owner = std::static_pointer_cast<HostedSandbox>(sandbox.shared_from_this());
  incoming.links.emplace();
  for (uint32_t i = 0; i < links->count; i++)
    incoming.links->push_back(std::make_shared<Link>(owner, links->first + i, bounds));
  return incoming;
}

size_t Links::weight() const { return (borrowed_ * kBytesOfSandboxLink) + (lentCount_ * kBytesOfHostLink); }

bool Links::borrow(const ipc::Frame& frame) {
  const std::optional<LinkRange> links = linksOf(frame);
  if (!links) return true;
  // Each is named in the value, so what they cost goes by the frame's size.
  if (links->count > frame.value.size() || borrowed_ + links->count > kMostBorrowed) return false;
  borrowed_ += links->count;
  hasEverBorrowed_ = true;
  return true;
}

void Links::drop(std::optional<LinkRange> links) {
  if (!links) return;
  borrowed_ -= links->count;
  for (uint32_t i = 0; i < links->count; i++) dropped_.push_back(links->first + i);
}

std::optional<std::string> Links::lend(const std::optional<std::vector<Loan>>& loans) {
  if (!loans || loans->empty()) return std::nullopt;
  for (const auto [link, isStream] : *loans) {
    if (lent_.emplace(link, Lent{.isStream = isStream}).second) lentCount_ += isStream ? ipc::kLinksForHostStream : 1;
  }
  if (lentCount_ <= ipc::kMostHostLinks) return std::nullopt;
  return "the sandbox holds too many of its host's functions and streams: the most is " +
         std::to_string(ipc::kMostHostLinks) + " functions, and a stream counts as " +
         std::to_string(ipc::kLinksForHostStream);
}

Links::Lent* Links::find(uint32_t link) {
  const auto found = lent_.find(link);
  return found == lent_.end() ? nullptr : &found->second;
}

void Links::takeBack(uint32_t link) {
  if (const auto lent = lent_.extract(link))
    (lent.mapped().isStream ? returnedStreams_ : returnedFunctions_).push_back(link);
}

void Links::takeBack(const std::optional<std::vector<Loan>>& loans) {
  if (!loans) return;
  for (const Loan& loan : *loans) takeBack(loan.link);
}

std::optional<uint32_t> Links::takeReturned(bool functionsToo) {
  const bool isStream = !returnedStreams_.empty();
  if (!isStream && (!functionsToo || returnedFunctions_.empty())) return std::nullopt;
  std::vector<uint32_t>& returned = isStream ? returnedStreams_ : returnedFunctions_;
  const uint32_t link = returned.back();
  returned.pop_back();
  lentCount_ -= isStream ? ipc::kLinksForHostStream : 1;
  return link;
}

}  // namespace bulkhead::core
