#include "supervisor/services/rpc/network_service.h"

#include <fmt/format.h>
#include <netdb.h>

#include "supervisor/base/violation.h"
#include "supervisor/services/net/roots.h"
#include "supervisor/services/net/sockets.h"

namespace bulkhead {
namespace {

using ipc::sizeHint;
using Connected = ipc::Result<kj::AutoCloseFd>;
using Found = ipc::Result<std::vector<Address>>;

/** The kernel's record of an idle socket, or ours of one that is being made. */
constexpr size_t kSocketBytes = 4 * kKiB;

/** No grant reaches the debugger, or lets a script stand in for it at another of loopback's addresses. */
ipc::Result<> keepFromDebugger(const TabResources& tab, std::span<const Address> addresses, uint16_t port) {
  const bool isItsPort = tab.debuggerPort == port;
  if (!isItsPort || std::ranges::none_of(addresses, &Address::isThisMachine)) return {};
  return ipc::fail(EACCES, fmt::format("port {} is the debugger's, and no option grants it to a script", port));
}

}  // namespace

NetworkService::NetworkService(Caller& caller)
    : caller_(caller),
      placesInTab_(caller.tab.socketPlaces),
      charge_(caller.identity.account, 0),
      names_(*caller.identity.permissions) {}

NetworkService::~NetworkService() { *placesInTab_ -= caller_.socketPlaces; }

kj::Promise<void> NetworkService::keepPlaces(KeepPlacesContext call) {
  const size_t wanted = call.getParams().getWanted();
  require(wanted >= attempts_.size(), "it gave up the place of a socket that is being made");
  const size_t held = caller_.socketPlaces;
  const size_t ofOthers = *placesInTab_ - held;
  caller_.socketPlaces = std::min(wanted, ipc::kMaxSockets - ofOthers);
  caller_.limitDescriptors();
  // Places come back only if their sockets are closed.
  if (wanted < held && caller_.holdsTooManyDescriptors()) caller_.socketPlaces = held;
  *placesInTab_ = ofOthers + caller_.socketPlaces;
  charge_.resize(caller_.socketPlaces * kSocketBytes);
  call.initResults(sizeHint()).setGranted(caller_.socketPlaces);
  return kj::READY_NOW;
}

kj::Promise<void> NetworkService::connect(ConnectContext call) {
  const uint64_t ticket = call.getParams().getTicket();
  const std::string host = decodeName(call.getParams().getHost());
  const uint16_t port = call.getParams().getPort();
  call.releaseParams();
  require(attempts_.size() < caller_.socketPlaces, "it asked for a socket that it has no place for");
  require(!attempts_.contains(ticket), "it connected twice with one ticket");

  auto [abandoned, abandon] = kj::newPromiseAndFulfiller<void>();
  Attempt& attempt = attempts_[ticket];
  attempt.share = DescriptorQuota::takeOne(caller_.tab.descriptors);
  attempt.abandoned = kj::mv(abandon);
  caller_.traffic.connecting++;
  kj::Promise<Connected> dialed = attempt.share ? dial(host, port) : Connected(ipc::fail(ENFILE));
  return dialed.exclusiveJoin(abandoned.then([] { return Connected(ipc::fail(ECANCELED)); }))
      .then([this, call, ticket](Connected socket) mutable {
        auto results = call.initResults(sizeHint());
        if (!socket) {
          caller_.report(socket.error(), results.initFailure());
        } else if (const auto found = attempts_.find(ticket); found != attempts_.end()) {
          found->second.socket = kj::mv(*socket);
        }
        caller_.traffic.connecting--;
        caller_.traffic.answers++;
      });
}

kj::Promise<Found> NetworkService::addressesOf(const Destination& host) const {
  if (host.name.empty()) return Found(host.addresses);
  return caller_.tab.lookups.run([name = host.name + (host.isAbsolute ? "." : "")] { return bulkhead::lookUp(name); });
}

kj::Promise<void> NetworkService::lookUp(LookUpContext call) {
  require(++lookups_ <= ipc::kMaxLookups, "it looked up too many names at once");
  const auto host = Destination::parse(decodeName(call.getParams().getName()));
  const auto allowed = host ? names_.mayLookUp(*host) : ipc::fail(EAI_NONAME);
  auto found = host && allowed ? addressesOf(*host) : Found(std::unexpected(allowed.error()));
  return found.then([this, call, host = host.value_or(Destination())](const Found& all) mutable {
    const Found usable = all.and_then([&](const auto& addresses) { return names_.keep(host, addresses); });
    auto results = call.initResults(sizeHint(256));
    if (usable) {
      auto out = results.initAddresses(usable->size());
      for (unsigned i = 0; i < out.size(); i++) out.set(i, ipc::toWire((*usable)[i].toString()));
    } else {
      caller_.report(usable.error(), results.initFailure());
    }
    lookups_--;
    caller_.traffic.answers++;
  });
}

kj::Promise<Connected> NetworkService::dial(const std::string& name, uint16_t port) const {
  const NetRules& rules = caller_.identity.permissions->net;
  const auto asked = Destination::parse(name);
  if (!asked) return Connected(ipc::fail(EAI_NONAME));
  const Destination host =
      asked->name.empty() ? names_.nameOf(asked->addresses.front(), port).value_or(*asked) : *asked;
  // Even a lookup tells a name server something.
  if (const auto allowed = rules.check(host, port); !allowed) return Connected(std::unexpected(allowed.error()));

  TabResources& tab = caller_.tab;
  return addressesOf(*asked).then([&rules, &tab, host, port](Found all) -> kj::Promise<Connected> {
    auto allowed = all.and_then([&](const auto& addresses) { return rules.filter(host, addresses, port); });
    if (!allowed) return Connected(std::unexpected(allowed.error()));
    if (auto clear = keepFromDebugger(tab, *allowed, port); !clear) return Connected(std::unexpected(clear.error()));
    return connectToAny(tab.events, std::move(*allowed), port);
  });
}

NetworkService::Attempt NetworkService::endAttempt(uint64_t ticket) {
  auto ended = attempts_.extract(ticket);
  require(!ended.empty(), "it named a socket that it did not ask for");
  ended.mapped().abandoned->fulfill();
  return std::move(ended.mapped());
}

kj::Promise<void> NetworkService::abandon(AbandonContext call) {
  endAttempt(call.getParams().getTicket());
  return kj::READY_NOW;
}

kj::Promise<void> NetworkService::take(TakeContext call) {
  call.initResults(sizeHint()).setReceipt(caller_.renewReceipt(call.getParams().getReceipt()));
  Attempt attempt = endAttempt(call.getParams().getTicket());
  require(attempt.socket != nullptr, "it took a socket that is not connected");
  hand(kj::mv(attempt.socket));
  return kj::READY_NOW;
}

kj::Promise<void> NetworkService::listen(ListenContext call) {
  const auto params = call.getParams();
  auto answer = call.initResults(sizeHint());
  answer.setReceipt(caller_.renewReceipt(params.getReceipt()));
  require(caller_.socketPlaces > 0, "it asked for a socket that it has no place for");
  const uint16_t port = params.getPort();
  auto socket = caller_.identity.permissions->listen.choose(decodeName(params.getHost()), port)
                    .and_then([&](const Address& address) {
                      return keepFromDebugger(caller_.tab, {&address, 1}, port).and_then([&] {
                        return listenOn(address, port, params.getBacklog());
                      });
                    });
  if (socket) {
    hand(kj::mv(*socket));
  } else {
    caller_.report(socket.error(), answer.initFailure());
  }
  return kj::READY_NOW;
}

void NetworkService::hand(kj::AutoCloseFd socket) {
  const auto owner = std::make_shared<kj::AutoCloseFd>(kj::mv(socket));
  caller_.hand({owner->get()}, owner);
}

kj::Promise<void> NetworkService::readRoots(ReadRootsContext call) {
  if (caller_.identity.permissions->net.empty()) return kj::READY_NOW;
  return caller_.exclusively(readingRoots_, [&] {
    return caller_.tab.disk.run(readTrustedRoots).then([call](const ipc::Roots& roots) mutable {
      auto results = call.initResults(sizeHint(roots.pem.size() + roots.problems.size()));
      results.setPem(ipc::toWire(asBytes(roots.pem)));
      results.setProblems(ipc::toWire(asBytes(roots.problems)));
    });
  });
}

}  // namespace bulkhead
