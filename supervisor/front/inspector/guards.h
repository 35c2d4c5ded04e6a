#pragma once

#include <cstdint>
#include <string_view>

// Who may talk to the inspector. A debugger can run any code in a context, with that context's permissions.
namespace bulkhead {

enum class Visitor : uint8_t {
  /** This user, or root. */
  kUser,
  /** Another user, or one that the kernel will not name. */
  kStranger,
  /** A script of any run of Bulkhead. */
  kScript,
};

/** Asks the kernel about the other end of an accepted IPv4 connection. */
Visitor identifyCaller(int socket);

/** Any other name could be one that a web page has pointed at loopback. A tunnel may change the port. */
bool isLoopbackHost(std::string_view host);

/** A browser adds `Origin` to what a web page asks for. Other debuggers send none. */
bool isDevToolsOrigin(std::string_view origin);

}  // namespace bulkhead
