#include "supervisor/services/rpc/lock_service.h"

namespace bulkhead {

using ipc::sizeHint;

LockService::LockService(Caller& caller, std::shared_ptr<LockClient> client, std::function<void()> onNews)
    : caller_(caller), client_(std::move(client)), onNews_(std::move(onNews)) {
  client_->onEvent = [this] { answer(); };
}

LockService::~LockService() { client_->leave(); }

kj::Promise<void> LockService::change(ChangeContext call) {
  answer();
  const auto params = call.getParams();
  const bool waits = params.getWaits();
  client_->release(params.getRelease());
  if (params.hasRequest()) client_->request(params.getRequest(), decodeName(params.getRequest().getName()));
  call.releaseParams();

  auto [promise, done] = kj::newPromiseAndFulfiller<void>();
  waiting_.emplace(call, kj::mv(done));
  if (!waits || client_->hasEvents()) answer();
  return kj::mv(promise);
}

void LockService::answer() {
  auto waiting = std::exchange(waiting_, std::nullopt);
  // The call dies with its connection.
  if (!waiting || !waiting->done->isWaiting()) return;
  const auto events = client_->takeEvents();
  auto out = waiting->call.initResults(sizeHint(16 * events.size())).initEvents(events.size());
  for (unsigned i = 0; i < out.size(); i++) {
    out[i].setTicket(events[i].ticket);
    out[i].setKind(events[i].kind);
  }
  caller_.traffic.answers++;
  waiting->done->fulfill();
  if (!events.empty()) onNews_();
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
