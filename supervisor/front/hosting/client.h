#pragma once

#include <unordered_map>

#include "ipc/embedding/call_board.h"
#include "supervisor/front/hosting/client_socket.h"
#include "supervisor/front/hosting/terms.h"

namespace bulkhead {

class HostedTab;
class Hosting;

/** Serves host.capnp to one host program, which can name only what it has asked for itself. */
class Client {
 public:
  using Fill = std::function<void(wire::Event::Builder)>;

  /** Throws std::system_error. */
  Client(Hosting& hosting, kj::AutoCloseFd socket);
  /** Stops all that it has asked for. */
  ~Client();
  KJ_DISALLOW_COPY_AND_MOVE(Client);

  Hosting& hosting() const { return hosting_; }
  ClientSocket& socket() { return socket_; }
  std::shared_ptr<ipc::CallSlot> callSlot(uint32_t id) const;

  void send(uint32_t id, const Fill& fill, ClientSocket::Descriptors descriptors = {});
  void refuse(uint32_t id, const Refusal& refusal);
  /** The id is free again. */
  void forget(uint32_t id) { hosted_.erase(id); }

 private:
  using Made = std::expected<std::unique_ptr<HostedTab>, Refusal>;

  void handle(wire::Request::Reader request, ClientSocket::Descriptors descriptors);
  Made make(wire::Request::Reader request, ClientSocket::Descriptors descriptors);
  Made makeSandbox(uint32_t id, wire::Spec::Reader asked, std::optional<uint32_t> origin,
                   const ClientSocket::Descriptors& descriptors);

  Hosting& hosting_;
  std::shared_ptr<ipc::Mapping> board_;
  std::unordered_map<uint32_t, HostedTab*> hosted_;
  ClientSocket socket_;
};

}  // namespace bulkhead
