#include "supervisor/services/rpc/lock_service.h"

namespace bulkhead {

using ipc::sizeHint;

/** An answer with nothing in it would wake the context for nothing, so a few calls wait to be answered together. */
constexpr size_t kMostWaiting = 8;

LockService::LockService(Caller& caller, std::shared_ptr<LockClient> client, std::function<void()> onNews)
    : caller_(caller), client_(std::move(client)), onNews_(std::move(onNews)) {
  client_->onEvent = [this] { answer(); };
}

LockService::~LockService() { client_->leave(); }

kj::Promise<void> LockService::change(ChangeContext call) {
  // A holder that others wait for is about to release its lock, or to ask for it again.
  caller_.tab.events.expectCall();
  const auto params = call.getParams();
  const bool waits = params.getWaits();
  client_->release(params.getRelease());
  if (params.hasRequest()) client_->request(params.getRequest(), decodeName(params.getRequest().getName()));
  call.releaseParams();

  auto [promise, done] = kj::newPromiseAndFulfiller<void>();
  waiting_.emplace_back(call, kj::mv(done));
  if (!waits || client_->hasEvents() || waiting_.size() > kMostWaiting) answer();
  return kj::mv(promise);
}

void LockService::answer() {
  for (Waiting& waiting : std::exchange(waiting_, {})) {
    // The call dies with its connection.
    if (!waiting.done->isWaiting()) continue;
    const auto events = client_->takeEvents();
    auto out = waiting.call.initResults(sizeHint(16 * events.size())).initEvents(events.size());
    for (unsigned i = 0; i < out.size(); i++) {
      out[i].setTicket(events[i].ticket);
      out[i].setKind(events[i].kind);
    }
    caller_.traffic.answers++;
    waiting.done->fulfill();
    if (!events.empty()) onNews_();
  }
}

kj::Promise<void> LockService::query(QueryContext call) {
  const auto found = client_->manager().query();
  auto results = call.initResults(sizeHint(found ? 64 * found->size() : 0));
  results.setIsTooLong(!found);
  if (!found) return kj::READY_NOW;
  auto out = results.initLocks(found->size());
  for (unsigned i = 0; i < out.size(); i++) {
    const LockManager::Request& request = *(*found)[i];
    out[i].setName(ipc::toWire(request.lock->first));
    out[i].setContext(request.client->context());
    out[i].setIsShared(request.isShared);
    out[i].setIsHeld(request.isHeld);
  }
  return kj::READY_NOW;
}

}  // namespace bulkhead
