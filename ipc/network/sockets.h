#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ipc/context/failure.h"
#include "ipc/context/link.h"
#include "ipc/network/roots.h"

namespace bulkhead::ipc {

/** The TCP sockets of one context. It must outlive them. No method may be called from a callback of the link's. */
class Sockets {
  struct GiveBack {
    void operator()(Sockets* sockets) const { sockets->givePlaceBack(); }
  };

 public:
  /** The right to have one socket open. */
  using Place = std::unique_ptr<Sockets, GiveBack>;

  /** A non-blocking socket, connected or listening. Destroying it closes it, and may queue a call. */
  class Socket {
   public:
    int fd() const { return fd_; }
    /** For code that closes the descriptor itself. */
    std::pair<int, Place> release() && { return {fd_.release(), std::move(place_)}; }

   private:
    friend class Sockets;
    Socket(Place place, kj::AutoCloseFd fd) : place_(std::move(place)), fd_(kj::mv(fd)) {}

    Place place_;
    kj::AutoCloseFd fd_;
  };

  /** A connection that is being made. Destroying it gives the attempt up, and may queue a call. */
  class Attempt {
   public:
    Attempt(Sockets& sockets, std::function<void()> onSettled);
    ~Attempt();
    KJ_DISALLOW_COPY_AND_MOVE(Attempt);

    /** Once, after `onSettled` was called. */
    Result<Socket> take();

   private:
    friend class Sockets;

    Sockets& sockets_;
    uint64_t ticket_;
    std::function<void()> onSettled_;
    /** Held while the supervisor knows the ticket. */
    Place place_;
    std::optional<Failure> failure_;
  };

  explicit Sockets(Link& link);
  KJ_DISALLOW_COPY_AND_MOVE(Sockets);

  /**
   * `host` is a name or an address. `onSettled` may only note that the attempt is over, like a
   * callback of `Link::expect`, and may be called before this returns.
   */
  std::unique_ptr<Attempt> connect(const std::string& host, uint16_t port, std::function<void()> onSettled);

  /** An empty `host` stands for the address that is granted for the port. */
  Result<Socket> listen(const std::string& host, uint16_t port, uint16_t backlog);

  /** EAGAIN if nobody is waiting. EMFILE leaves the connection waiting, for a later try. */
  Result<Socket> accept(const Socket& listener);

  /** For a connection that other code has accepted. */
  Result<Place> takePlace();

  using OnFound = std::function<void(Result<std::vector<std::string>>)>;
  /** `onFound` gets the name's addresses, and is a callback of `Link::expect`. */
  void lookUp(const std::string& name, OnFound onFound);

  Roots readRoots();

 private:
  void givePlaceBack();
  void sendLookups();
  size_t placesWanted() const { return open_ + (open_ / 2) + 1; }

  template <typename Request>
  Result<Socket> receive(Request request, Place place);

  Link& link_;
  size_t open_ = 0;
  size_t places_ = 0;
  uint64_t lastTicket_ = 0;
  std::unordered_map<uint64_t, Attempt*> attempts_;
  size_t lookupsSent_ = 0;
  std::deque<std::pair<std::string, OnFound>> lookupsWaiting_;
};

}  // namespace bulkhead::ipc
