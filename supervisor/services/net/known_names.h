#pragma once

#include <deque>

#include "supervisor/services/grants/permissions.h"

namespace bulkhead {

/**
 * The names that one context has looked up. Node.js looks a name up, and then connects to an address, while a grant may
 * be for the name. It sends no packet.
 */
class KnownNames {
 public:
  explicit KnownNames(const Permissions& permissions) : permissions_(permissions) {}

  /** Whether any grant is for that name. Even a lookup tells a name server something. */
  ipc::Result<> mayLookUp(const Destination& host) const;

  /** Remembers and returns those of the name's addresses that the context could use. Never none. */
  ipc::Result<std::vector<Address>> keep(const Destination& host, std::vector<Address> found);

  /** The name by which the context may connect to this address, if it has got it from one. */
  std::optional<Destination> nameOf(const Address& address, uint16_t port) const;

 private:
  const Permissions& permissions_;
  std::deque<std::pair<std::string, Address>> known_;
};

}  // namespace bulkhead
