#include "supervisor/services/grants/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

namespace bulkhead {
namespace {

constexpr size_t kV4Offset = 12;

Address fromV4(const void* four) {
  Address address{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}};
  std::memcpy(&address.bytes[kV4Offset], four, 4);
  return address;
}

struct Range {
  const char* first;
  unsigned bits;

  bool holds(const Address& address) const {
    const Address start = *Address::parse(first);
    const unsigned length = bits + (start.isV4() ? 8 * kV4Offset : 0);
    for (unsigned bit = 0; bit < length; bit++) {
      if (((start.bytes[bit / 8] ^ address.bytes[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
    }
    return true;
  }
};

/** https://www.iana.org/assignments/iana-ipv4-special-registry and iana-ipv6-special-registry */
constexpr auto kNotPublic = std::to_array<Range>({
    {"0.0.0.0", 8},         // this host
    {"10.0.0.0", 8},        // private
    {"100.64.0.0", 10},     // carriers' NAT, and a cloud's metadata
    {"127.0.0.0", 8},       // loopback
    {"168.63.129.16", 32},  // Azure's platform services, which only look public
    {"169.254.0.0", 16},    // link-local, and most clouds' metadata
    {"172.16.0.0", 12},     // private
    {"192.0.0.0", 24},      // protocol assignments
    {"192.0.2.0", 24},      // documentation
    {"192.88.99.0", 24},    // 6to4 relays
    {"192.168.0.0", 16},    // private
    {"198.18.0.0", 15},     // benchmarking
    {"198.51.100.0", 24},   // documentation
    {"203.0.113.0", 24},    // documentation
    {"224.0.0.0", 3},       // multicast, reserved and broadcast
    {"2001::", 23},         // protocol assignments, with Teredo
    {"2001:db8::", 32},     // documentation
    {"3fff::", 20},         // documentation
});
constexpr Range kGlobalUnicast{"2000::", 3};
constexpr Range kNat64{"64:ff9b::", 96};
constexpr Range kSixToFour{"2002::", 16};

}  // namespace

std::optional<Address> Address::parse(const std::string& text) {
  // Both functions would stop at a NUL, and inet_aton at a space too.
  if (std::ranges::any_of(text, [](unsigned char c) { return c <= ' '; })) return std::nullopt;
  if (in_addr four{}; inet_aton(text.c_str(), &four) != 0) return fromV4(&four);
  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  const std::string bare = bracketed ? text.substr(1, text.size() - 2) : text;
  Address address;
  return inet_pton(AF_INET6, bare.c_str(), address.bytes.data()) == 1 ? std::optional(address) : std::nullopt;
}

Address Address::of(const sockaddr& address) {
  if (address.sa_family == AF_INET) return fromV4(&reinterpret_cast<const sockaddr_in&>(address).sin_addr);
  return {std::to_array(reinterpret_cast<const sockaddr_in6&>(address).sin6_addr.s6_addr)};
}

bool Address::isV4() const { return *this == fromV4(&bytes[kV4Offset]); }

bool Address::isLoopback() const { return isV4() ? bytes[kV4Offset] == 127 : *this == parse("::1"); }

bool Address::isUnspecified() const { return *this == Address{} || *this == parse("0.0.0.0"); }

bool Address::isPublic() const {
  const Address address = unwrapped();
  if (!address.isV4() && !kGlobalUnicast.holds(address)) return false;
  return std::ranges::none_of(kNotPublic, [&](const Range& range) { return range.holds(address); });
}

Address Address::unwrapped() const {
  if (kNat64.holds(*this)) return fromV4(&bytes[kV4Offset]);
  return kSixToFour.holds(*this) ? fromV4(&bytes[2]) : *this;
}

std::string Address::toString() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (isV4()) return inet_ntop(AF_INET, &bytes[kV4Offset], text.data(), text.size());
  return std::string("[") + inet_ntop(AF_INET6, bytes.data(), text.data(), text.size()) + "]";
}

sockaddr_storage Address::withPort(uint16_t port) const {
  sockaddr_storage storage{};
  if (isV4()) {
    sockaddr_in four{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {}, .sin_zero = {}};
    std::memcpy(&four.sin_addr, &bytes[kV4Offset], sizeof four.sin_addr);
    std::memcpy(&storage, &four, sizeof four);
  } else {
    sockaddr_in6 six{};
    six.sin6_family = AF_INET6;
    six.sin6_port = htons(port);
    std::memcpy(&six.sin6_addr, bytes.data(), bytes.size());
    std::memcpy(&storage, &six, sizeof six);
  }
  return storage;
}

}  // namespace bulkhead
