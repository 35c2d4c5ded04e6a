// Not by getifaddrs, whose kind of socket a hardened service may not make (systemd's RestrictAddressFamilies=).
#include "supervisor/services/grants/own_addresses.h"

#include <kj/encoding.h>
#include <kj/io.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <climits>
#include <fstream>
#include <span>
#include <vector>

#include "ipc/base/system.h"

namespace bulkhead {
namespace {

/** See netdevice(7). */
bool addV4(std::vector<Address>& addresses) {
  kj::AutoCloseFd fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (fd == nullptr) return errno == EAFNOSUPPORT;
  // Without a buffer it tells how long one has to be.
  ifconf list{};
  if (ioctl(fd, SIOCGIFCONF, &list) < 0) return false;
  std::vector<ifreq> interfaces(list.ifc_len / sizeof(ifreq));
  list.ifc_req = interfaces.data();
  if (ioctl(fd, SIOCGIFCONF, &list) < 0) return false;
  for (const ifreq& entry : std::span(interfaces).first(list.ifc_len / sizeof(ifreq))) {
    addresses.push_back(Address::of(entry.ifr_addr));
  }
  return true;
}

/** Each line starts with an address, in hexadecimal. */
bool addV6(std::vector<Address>& addresses) {
  std::ifstream file("/proc/self/net/if_inet6");
  if (!file) return errno == ENOENT;
  for (std::string digits; file >> digits; file.ignore(INT_MAX, '\n')) {
    const auto bytes = kj::decodeHex({digits.data(), digits.size()});
    Address& address = addresses.emplace_back();
    std::copy_n(bytes.begin(), std::min(bytes.size(), address.bytes.size()), address.bytes.begin());
  }
  return true;
}

}  // namespace

bool isOwnAddress(const Address& address) {
  thread_local std::vector<Address> own;
  thread_local Clock::time_point staleAt;
  if (const auto now = Clock::now(); now >= staleAt) {
    own.clear();
    if (!addV4(own) || !addV6(own)) return true;
    staleAt = now + std::chrono::seconds(1);
  }
  return std::ranges::contains(own, address);
}

}  // namespace bulkhead
