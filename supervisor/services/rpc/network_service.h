#pragma once

#include <unordered_map>

#include "ipc/context/failure.h"
#include "ipc/network/network.capnp.h"
#include "supervisor/services/net/known_names.h"
#include "supervisor/services/ports/region.h"
#include "supervisor/services/rpc/caller.h"

namespace bulkhead {

/** Serves network.capnp to one context. It keeps no socket that it has handed over. */
class NetworkService final : public wire::Network::Server {
 public:
  explicit NetworkService(Caller& caller);
  ~NetworkService();
  KJ_DISALLOW_COPY_AND_MOVE(NetworkService);

 private:
  struct Attempt {
    DescriptorQuota::Share share;
    kj::AutoCloseFd socket;
    /** Makes the `connect` return. */
    kj::Own<kj::PromiseFulfiller<void>> abandoned;
  };

  kj::Promise<void> keepPlaces(KeepPlacesContext call) override;
  kj::Promise<void> connect(ConnectContext call) override;
  kj::Promise<void> abandon(AbandonContext call) override;
  kj::Promise<void> take(TakeContext call) override;
  kj::Promise<void> listen(ListenContext call) override;
  kj::Promise<void> readRoots(ReadRootsContext call) override;
  kj::Promise<void> lookUp(LookUpContext call) override;

  kj::Promise<ipc::Result<std::vector<Address>>> addressesOf(const Destination& host) const;
  kj::Promise<ipc::Result<kj::AutoCloseFd>> dial(const std::string& name, uint16_t port) const;
  Attempt endAttempt(uint64_t ticket);
  void hand(kj::AutoCloseFd socket);

  Caller& caller_;
  std::shared_ptr<size_t> placesInTab_;
  Charge charge_;
  std::unordered_map<uint64_t, Attempt> attempts_;
  KnownNames names_;
  size_t lookups_ = 0;
  bool readingRoots_ = false;
};

}  // namespace bulkhead
