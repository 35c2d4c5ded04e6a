#include "supervisor/services/net/known_names.h"

#include <fmt/format.h>

#include <algorithm>

namespace bulkhead {
namespace {

/** A connection follows its lookup at once, so only the latest matter. */
constexpr size_t kMostKnown = 512;

std::unexpected<ipc::Failure> refuse(const Destination& host) {
  const std::string name = host.name.empty() ? "localhost" : host.name;
  return ipc::fail(EACCES, fmt::format("looking up {0} is not allowed; --allow-net={0} grants it", name));
}

}  // namespace

ipc::Result<> KnownNames::mayLookUp(const Destination& host) const {
  const NetRules& rules = permissions_.net;
  const auto isGranted = [&](uint16_t port) { return rules.check(host, port).has_value(); };
  if (host.name.empty() || std::ranges::any_of(rules.portsToTry(), isGranted)) return {};
  return refuse(host);
}

ipc::Result<std::vector<Address>> KnownNames::keep(const Destination& host, std::vector<Address> found) {
  // A server on localhost looks that up too.
  if (host.name.empty() && !permissions_.listen.empty()) return found;
  const NetRules& rules = permissions_.net;
  const auto ports = rules.portsToTry();
  const Address first = found.front();
  std::erase_if(found, [&](const Address& address) {
    return std::ranges::none_of(ports, [&](uint16_t port) { return rules.filter(host, {address}, port).has_value(); });
  });
  if (host.name.empty()) return found.empty() ? refuse(host) : ipc::Result<std::vector<Address>>(found);
  if (found.empty()) {
    return ipc::fail(EACCES, fmt::format("{} is at {}, which is {}; --allow-net={} grants it", host.name,
                                         first.toString(), describeInside(first), first.toString()));
  }
  for (const Address& address : found) {
    std::erase(known_, std::pair(host.name, address));
    known_.emplace_back(host.name, address);
    if (known_.size() > kMostKnown) known_.pop_front();
  }
  return found;
}

std::optional<Destination> KnownNames::nameOf(const Address& address, uint16_t port) const {
  for (const auto& [name, known] : known_) {
    if (known != address) continue;
    Destination host{.name = name};
    if (permissions_.net.filter(host, {address}, port)) return host;
  }
  return std::nullopt;
}

}  // namespace bulkhead
