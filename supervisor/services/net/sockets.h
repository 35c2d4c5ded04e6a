#pragma once

#include <kj/async-unix.h>

#include "supervisor/services/grants/net_rules.h"

// The system's side of the network. Nothing here checks a grant.
namespace bulkhead {

/**
 * The type of service of a script's connections to this machine: a code point for local use (RFC 2474). A script
 * cannot change it, so the debugger's port of any run can tell who is calling.
 */
constexpr int kScriptMark = 3 << 2;

/** Never none. Waits for a name server. */
ipc::Result<std::vector<Address>> lookUp(const std::string& name);

/** Tries the addresses in turn, with one socket open at a time. */
kj::Promise<ipc::Result<kj::AutoCloseFd>> connectToAny(kj::UnixEventPort& events, std::vector<Address> addresses,
                                                       uint16_t port);

ipc::Result<kj::AutoCloseFd> listenOn(const Address& address, uint16_t port, int backlog);

}  // namespace bulkhead
