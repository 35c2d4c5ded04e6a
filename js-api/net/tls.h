#pragma once

#include "js-api/net/transport.h"

namespace bulkhead::ipc {
class Sockets;
}

namespace bulkhead::js {

struct TlsOptions {
  /** The name or address that the certificate must be for. */
  std::string serverName;
  /** Whether the server is told the name (SNI). It is never told an address. */
  bool sendsName = true;
  bool verifies = true;
  /** PEM to trust in place of the system's roots. */
  std::optional<std::string> roots;
  /** Commands of OpenSSL's configuration files, and their values. */
  std::vector<std::pair<std::string, std::string>> settings;
};

/** TLS 1.2 or later, as a client. */
std::unique_ptr<Transport> makeTlsTransport(ipc::Sockets& sockets, const TlsOptions& options);

}  // namespace bulkhead::js
