#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace bulkhead {

/** An IP address. One of IPv4 is kept in its mapped form, so that each has only one spelling. */
struct Address {
  std::array<uint8_t, 16> bytes{};

  /** Takes all that the C library would: "127.1", "2130706433", "0x7f.0.0.1", "::ffff:7f00:1". */
  static std::optional<Address> parse(const std::string& text);
  static Address of(const sockaddr& address);

  bool isV4() const;
  bool isLoopback() const;
  /** 0.0.0.0 or :: */
  bool isUnspecified() const;
  /** Whether connecting to it reaches loopback. */
  bool isThisMachine() const { return isLoopback() || isUnspecified(); }
  /** Whether it is on the internet at large, and does not stand for an address that is not. */
  bool isPublic() const;

  /** The IPv4 address that one of NAT64 or 6to4 leads to. Any other is itself. */
  Address unwrapped() const;

  /** With brackets for IPv6, so that a port can follow. */
  std::string toString() const;
  sockaddr_storage withPort(uint16_t port) const;

  bool operator==(const Address&) const = default;
};

}  // namespace bulkhead
