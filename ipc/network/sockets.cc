#include "ipc/network/sockets.h"

#include <netdb.h>
#include <sys/socket.h>

#include <csignal>

#include "ipc/network/network.capnp.h"

namespace bulkhead::ipc {
namespace {

/** Kept while any socket is open, or a server with short connections would make calls for each few of them. */
constexpr size_t kSparePlaces = 64;

wire::Network::Client networkOf(Link& link) { return link.supervisor().castAs<wire::Network>(); }

}  // namespace

Sockets::Attempt::Attempt(Sockets& sockets, std::function<void()> onSettled)
    : sockets_(sockets), ticket_(++sockets.lastTicket_), onSettled_(std::move(onSettled)) {
  sockets_.attempts_[ticket_] = this;
}

Sockets::Attempt::~Attempt() {
  sockets_.attempts_.erase(ticket_);
  if (!place_) return;
  auto request = networkOf(sockets_.link_).abandonRequest(sizeHint());
  request.setTicket(ticket_);
  sockets_.link_.tell(kj::mv(request));
}

Result<Sockets::Socket> Sockets::Attempt::take() {
  if (failure_) return std::unexpected(*failure_);
  auto request = networkOf(sockets_.link_).takeRequest(sizeHint());
  request.setTicket(ticket_);
  return sockets_.receive(kj::mv(request), std::move(place_));
}

Sockets::Sockets(Link& link) : link_(link) {
  // writev has no MSG_NOSIGNAL.
  std::signal(SIGPIPE, SIG_IGN);
}

std::unique_ptr<Sockets::Attempt> Sockets::connect(const std::string& host, uint16_t port,
                                                   std::function<void()> onSettled) {
  auto attempt = std::make_unique<Attempt>(*this, std::move(onSettled));
  auto place = host.size() <= kMaxNameBytes ? takePlace() : fail(EAI_NONAME);
  if (!place) {
    attempt->failure_ = place.error();
    attempt->onSettled_();
    return attempt;
  }
  attempt->place_ = std::move(*place);
  auto request = networkOf(link_).connectRequest(sizeHint(host.size()));
  request.setTicket(attempt->ticket_);
  request.setHost(toWire(host));
  request.setPort(port);
  link_.expect(kj::mv(request), [this, ticket = attempt->ticket_](wire::Network::ConnectResults::Reader answer) {
    const auto found = attempts_.find(ticket);
    if (found == attempts_.end()) return;
    if (answer.hasFailure()) found->second->failure_ = Failure::read(answer.getFailure());
    found->second->onSettled_();
  });
  link_.flush();
  return attempt;
}

Result<Sockets::Socket> Sockets::listen(const std::string& host, uint16_t port, uint16_t backlog) {
  auto place = host.size() <= kMaxNameBytes ? takePlace() : fail(EAI_NONAME);
  if (!place) return std::unexpected(place.error());
  auto request = networkOf(link_).listenRequest(sizeHint(host.size()));
  request.setHost(toWire(host));
  request.setPort(port);
  request.setBacklog(backlog);
  return receive(kj::mv(request), std::move(*place));
}

Result<Sockets::Socket> Sockets::accept(const Socket& listener) {
  auto place = takePlace();
  if (!place) return std::unexpected(place.error());
  const int fd = accept4(listener.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (fd < 0) return fail(errno);
  return Socket(std::move(*place), kj::AutoCloseFd(fd));
}

void Sockets::lookUp(const std::string& name, OnFound onFound) {
  // One that is cut here is still too long to be a name.
  lookupsWaiting_.emplace_back(name.substr(0, kMaxNameBytes), std::move(onFound));
  sendLookups();
  link_.flush();
}

void Sockets::sendLookups() {
  for (; !lookupsWaiting_.empty() && lookupsSent_ < kMaxLookups; lookupsWaiting_.pop_front()) {
    auto& [name, onFound] = lookupsWaiting_.front();
    auto request = networkOf(link_).lookUpRequest(sizeHint(name.size()));
    request.setName(toWire(name));
    lookupsSent_++;
    link_.expect(kj::mv(request), [this, onFound = std::move(onFound)](wire::Network::LookUpResults::Reader answer) {
      lookupsSent_--;
      sendLookups();
      if (answer.hasFailure()) return onFound(std::unexpected(Failure::read(answer.getFailure())));
      std::vector<std::string> addresses;
      for (const auto address : answer.getAddresses()) addresses.push_back(toString(address));
      onFound(std::move(addresses));
    });
  }
}

Roots Sockets::readRoots() {
  const auto answer = link_.call(networkOf(link_).readRootsRequest(sizeHint()));
  return {.pem = std::string(asText(answer.getPem())), .problems = std::string(asText(answer.getProblems()))};
}

template <typename Request>
Result<Sockets::Socket> Sockets::receive(Request request, Place place) {
  auto [answer, descriptors] = link_.callForDescriptors(kj::mv(request));
  if (answer.hasFailure()) return std::unexpected(Failure::read(answer.getFailure()));
  if (descriptors.size() != 1) return fail(EMFILE);
  return Socket(std::move(place), kj::mv(descriptors.front()));
}

Result<Sockets::Place> Sockets::takePlace() {
  if (open_ == places_) {
    auto request = networkOf(link_).keepPlacesRequest(sizeHint());
    request.setWanted(placesWanted());
    places_ = link_.call(kj::mv(request)).getGranted();
  }
  if (open_ == places_) return fail(EMFILE, "a tab can have " + std::to_string(kMaxSockets) + " sockets open at once");
  open_++;
  return Place(this);
}

void Sockets::givePlaceBack() {
  open_--;
  if (places_ <= (2 * open_) + (open_ > 0 ? kSparePlaces : 2)) return;
  places_ = placesWanted();
  auto request = networkOf(link_).keepPlacesRequest(sizeHint());
  request.setWanted(places_);
  link_.tell(kj::mv(request));
}

}  // namespace bulkhead::ipc
