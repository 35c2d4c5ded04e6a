#pragma once

#include "supervisor/front/hosting/hosted_tab.h"
#include "supervisor/tabs/supervisor.h"

namespace bulkhead {

/** The host programs of one supervisor, and the places that their sandboxes share. */
class Hosting {
 public:
  Hosting(Supervisor& supervisor, Terms terms);
  ~Hosting();
  KJ_DISALLOW_COPY_AND_MOVE(Hosting);

  Supervisor& supervisor() const { return supervisor_; }
  const Terms& terms() const { return terms_; }

  /** Throws std::system_error. */
  void add(kj::AutoCloseFd socket);
  void remove(Client& client);
  /** Called after each `remove`. */
  std::function<void()> onClientGone;

  /** Drops every client, and resolves when all their processes have gone. */
  kj::Promise<void> close();

  std::optional<Refusal> refusalOfOneMore(bool isTemplate) const;
  /** Starts it when there is a place, in the order of asking. A template needs none. */
  void admit(std::unique_ptr<HostedTab> hosted);
  /** It has ended, or has left the queue. */
  void retire(HostedTab& hosted);

 private:
  void startMore();

  Supervisor& supervisor_;
  Terms terms_;
  std::unordered_map<HostedTab*, std::unique_ptr<HostedTab>> hosted_;
  std::list<HostedTab*> queue_;
  size_t running_ = 0;
  size_t templates_ = 0;
  Alarm startMore_;
  kj::Own<kj::PromiseFulfiller<void>> closed_;
  std::unordered_map<Client*, std::unique_ptr<Client>> clients_;
};

}  // namespace bulkhead
