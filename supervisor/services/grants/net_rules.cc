#include "supervisor/services/grants/net_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace bulkhead {
namespace {

constexpr size_t kMaxHostBytes = 253;

std::optional<uint16_t> parsePort(std::string_view text) {
  uint16_t port = 0;
  const char* end = std::to_address(text.end());
  const auto [rest, error] = std::from_chars(std::to_address(text.begin()), end, port);
  return error == std::errc() && rest == end ? std::optional(port) : std::nullopt;
}

/** The host is unset if either part is bad. */
std::pair<std::optional<Destination>, std::optional<uint16_t>> parseHostAndPort(const std::string& text) {
  if (auto host = Destination::parse(text)) return {std::move(host), std::nullopt};
  const size_t colon = text.rfind(':');
  const auto port = colon != std::string::npos ? parsePort(text.substr(colon + 1)) : std::nullopt;
  return {port ? Destination::parse(text.substr(0, colon)) : std::nullopt, port};
}

/** "*.a.com" covers the names below a.com, and narrower wildcards, but not a.com itself. */
bool coversName(std::string_view granted, std::string_view wanted) {
  return granted.starts_with('*') ? wanted.ends_with(granted.substr(1)) : granted == wanted;
}

bool coversPort(std::optional<uint16_t> granted, std::optional<uint16_t> wanted) {
  return !granted || granted == wanted;
}

std::unexpected<ipc::Failure> refuseToConnect(const std::string& what, const std::string& host, uint16_t port) {
  return ipc::fail(EACCES,
                   fmt::format("connecting to {} is not allowed; --allow-net={}:{} grants it", what, host, port));
}

}  // namespace

const char* describeInside(const Address& address) {
  return address.isPublic() ? "this machine's own address" : "not a public address";
}

std::optional<Destination> Destination::parse(std::string text) {
  const bool isAbsolute = text.ends_with('.');
  if (isAbsolute) text.pop_back();
  if (text.ends_with('.')) return std::nullopt;
  if (const auto address = Address::parse(text)) return Destination{.addresses = {*address}};
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto isPlain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_'; };
  if (text.empty() || text.size() > kMaxHostBytes || !std::ranges::all_of(text, isPlain)) return std::nullopt;
  if (text != "localhost" && !text.ends_with(".localhost"))
    return Destination{.name = std::move(text), .isAbsolute = isAbsolute};
  return Destination{.addresses = {*Address::parse("127.0.0.1"), *Address::parse("::1")}};
}

void NetRules::add(const std::string& text) {
  if (text.empty()) {
    anyPublic_ = true;
    return;
  }
  const bool isWildcard = text.starts_with("*.");
  auto [host, port] = parseHostAndPort(isWildcard ? text.substr(2) : text);
  // All names below localhost are loopback, as it is itself.
  const bool isName = host && (!host->name.empty() || host->addresses.size() > 1);
  if (!host || (isWildcard && !isName)) {
    throw std::invalid_argument("HOST or HOST:PORT, such as example.com:443, *.example.com or [::1]:8080");
  }
  if (isWildcard && !host->name.empty()) host->name.insert(0, "*.");
  rules_.push_back({.host = std::move(*host), .port = port});
}

bool NetRules::allowsName(const std::string& name, std::optional<uint16_t> port) const {
  return anyPublic_ || std::ranges::any_of(rules_, [&](const Rule& rule) {
           return coversName(rule.host.name, name) && coversPort(rule.port, port);
         });
}

bool NetRules::isOutside(const Address& address) const {
  return address.isPublic() && !isOwn_(address) && !isOwn_(address.unwrapped());
}

bool NetRules::allowsAddress(const Address& address, std::optional<uint16_t> port) const {
  return (anyPublic_ && isOutside(address)) || std::ranges::any_of(rules_, [&](const Rule& rule) {
           return std::ranges::contains(rule.host.addresses, address) && coversPort(rule.port, port);
         });
}

ipc::Result<> NetRules::check(const Destination& host, uint16_t port) const {
  if (host.name.empty()) return filter(host, host.addresses, port).transform([](const auto& /*allowed*/) {});
  if (allowsName(host.name, port)) return {};
  return refuseToConnect(fmt::format("{}:{}", host.name, port), host.name, port);
}

ipc::Result<std::vector<Address>> NetRules::filter(const Destination& host, std::vector<Address> found,
                                                   uint16_t port) const {
  const std::string first = found.front().toString();
  const char* kind = describeInside(found.front());
  // Whoever runs a name's server chooses its addresses, so a name alone reaches only public ones.
  const bool named = !host.name.empty() && allowsName(host.name, port);
  std::erase_if(found, [&](const Address& to) { return !(named && isOutside(to)) && !allowsAddress(to, port); });
  if (!found.empty()) return found;
  const std::string why = named || anyPublic_ ? fmt::format(", which is {},", kind) : "";
  return refuseToConnect(fmt::format("{}{}{}:{}{}", host.name, host.name.empty() ? "" : " at ", first, port, why),
                         first, port);
}

std::vector<uint16_t> NetRules::portsToTry() const {
  std::vector<uint16_t> ports{0};
  for (const Rule& rule : rules_) {
    if (rule.port) ports.push_back(*rule.port);
  }
  return ports;
}

bool NetRules::includes(const NetRules& other) const {
  return (anyPublic_ || !other.anyPublic_) && std::ranges::all_of(other.rules_, [this](const Rule& rule) {
           if (!rule.host.name.empty()) return allowsName(rule.host.name, rule.port);
           return std::ranges::all_of(rule.host.addresses,
                                      [&](const Address& address) { return allowsAddress(address, rule.port); });
         });
}

void ListenRules::add(const std::string& text) {
  if (const auto port = parsePort(text); port || text.empty()) return rules_.push_back({.address = {}, .port = port});
  const auto [host, port] = parseHostAndPort(text);
  if (!host || !port || !host->name.empty()) {
    throw std::invalid_argument("PORT or ADDRESS:PORT, such as 8080 or 0.0.0.0:8080");
  }
  for (const Address& address : host->addresses) rules_.push_back({.address = address, .port = port});
}

bool ListenRules::allows(const Rule& wanted) const {
  return std::ranges::any_of(rules_, [&](const Rule& rule) {
    if (!coversPort(rule.port, wanted.port)) return false;
    if (!rule.address) return !wanted.address || wanted.address->isLoopback();
    // Listening on every address is more than listening on one. `::` takes IPv4 too.
    if (!rule.address->isUnspecified()) return rule.address == wanted.address;
    return !rule.address->isV4() || (wanted.address && wanted.address->isV4());
  });
}

ipc::Result<Address> ListenRules::choose(const std::string& host, uint16_t port) const {
  if (host.empty()) {
    // A rule for this very port says more than one for all.
    auto rule = std::ranges::find(rules_, port, &Rule::port);
    if (rule == rules_.end()) rule = std::ranges::find(rules_, std::optional<uint16_t>(), &Rule::port);
    if (rule != rules_.end()) return rule->address.value_or(*Address::parse("127.0.0.1"));
    return ipc::fail(EACCES, fmt::format("listening on port {0} is not allowed; --allow-listen={0} grants it", port));
  }
  const auto parsed = Destination::parse(host);
  if (!parsed || !parsed->name.empty()) {
    return ipc::fail(EACCES, "listening on a name is not allowed; --allow-listen grants addresses and localhost");
  }
  for (const Address& address : parsed->addresses) {
    if (allows({.address = address, .port = port})) return address;
  }
  return ipc::fail(EACCES, fmt::format("listening on {0}:{1} is not allowed; --allow-listen={0}:{1} grants it",
                                       parsed->toString(), port));
}

bool ListenRules::includes(const ListenRules& other) const {
  return std::ranges::all_of(other.rules_, [this](const Rule& rule) { return allows(rule); });
}

}  // namespace bulkhead
