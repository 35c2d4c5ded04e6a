#pragma once

#include "supervisor/services/rpc/caller.h"
#include "supervisor/services/sharing/locks.h"

namespace bulkhead {

/** Serves `Locks` of sharing.capnp to one context, which lets go of its locks when this is destroyed. */
class LockService final : public wire::Locks::Server {
 public:
  /** `onNews` is called whenever the context is sent an event. */
  LockService(Caller& caller, std::shared_ptr<LockClient> client, std::function<void()> onNews);
  ~LockService();
  KJ_DISALLOW_COPY_AND_MOVE(LockService);

 private:
  struct Waiting {
    ChangeContext call;
    kj::Own<kj::PromiseFulfiller<void>> done;
  };

  kj::Promise<void> change(ChangeContext call) override;
  kj::Promise<void> query(QueryContext call) override;

  /** Answers the calls that wait, in their order. */
  void answer();

  Caller& caller_;
  std::shared_ptr<LockClient> client_;
  std::function<void()> onNews_;
  std::vector<Waiting> waiting_;
};

}  // namespace bulkhead
