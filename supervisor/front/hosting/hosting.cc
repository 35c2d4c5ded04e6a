#include "supervisor/front/hosting/hosting.h"

#include <fmt/format.h>

namespace bulkhead {
namespace {

/** Each is a process, and keeps spares. */
constexpr size_t kMostTemplates = 1024;

}  // namespace

Hosting::Hosting(Supervisor& supervisor, Terms terms)
    : supervisor_(supervisor), terms_(std::move(terms)), startMore_(supervisor.timer(), [this] { startMore(); }) {}

Hosting::~Hosting() = default;

void Hosting::add(kj::AutoCloseFd socket) {
  auto client = std::make_unique<Client>(*this, kj::mv(socket));
  clients_.emplace(client.get(), std::move(client));
}

void Hosting::remove(Client& client) {
  supervisor_.destroyLater(std::move(clients_.extract(&client).mapped()));
  if (onClientGone) onClientGone();
}

kj::Promise<void> Hosting::close() {
  clients_.clear();
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<void>();
  closed_ = kj::mv(fulfiller);
  startMore_.setNow();
  // After the objects that were left to be destroyed later.
  return promise.then([] { return kj::evalLast([] {}); });
}

std::optional<Refusal> Hosting::refusalOfOneMore(bool isTemplate) const {
  if (isTemplate ? templates_ < kMostTemplates : running_ + queue_.size() < terms_.jobs + terms_.maxQueue) return {};
  const std::string message =
      isTemplate ? fmt::format("the supervisor already has {} templates; close those that are not needed", templates_)
                 : fmt::format("all {} places for sandboxes are taken, and {} wait for one; {} change these limits",
                               terms_.jobs, terms_.maxQueue,
                               terms_.grants ? "--jobs and --max-queue" : "maxSandboxes and maxQueue");
  return Refusal{.why = wire::Refusal::OVERLOADED, .message = message};
}

void Hosting::admit(std::unique_ptr<HostedTab> hosted) {
  HostedTab& added = *hosted;
  hosted_.emplace(&added, std::move(hosted));
  if (added.isTemplate()) {
    templates_++;
    return added.start();
  }
  added.placeInQueue_ = queue_.insert(queue_.end(), &added);
  startMore();
}

void Hosting::retire(HostedTab& hosted) {
  if (hosted.placeInQueue_) {
    queue_.erase(*hosted.placeInQueue_);
  } else {
    (hosted.isTemplate() ? templates_ : running_)--;
  }
  supervisor_.destroyLater(std::move(hosted_.extract(&hosted).mapped()));
  startMore_.setNow();
}

void Hosting::startMore() {
  while (!queue_.empty() && running_ < terms_.jobs) {
    HostedTab& next = *queue_.front();
    queue_.pop_front();
    next.placeInQueue_.reset();
    running_++;
    next.start();
  }
  if (closed_.get() != nullptr && hosted_.empty()) closed_->fulfill();
}

}  // namespace bulkhead
