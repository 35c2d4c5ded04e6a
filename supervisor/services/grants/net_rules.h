#pragma once

#include <string_view>
#include <vector>

#include "ipc/context/failure.h"
#include "supervisor/services/grants/own_addresses.h"

namespace bulkhead {

/** A host as someone wrote it: either a name that needs a lookup, or the addresses that it spells. */
struct Destination {
  /** In lower case, with no dot at its end. */
  std::string name{};
  /** Both loopback addresses for `localhost`, which is never looked up: RFC 6761, section 6.3. */
  std::vector<Address> addresses{};
  /** It was written with that dot, so the resolver must not add its search domains. Grants make no difference. */
  bool isAbsolute = false;

  static std::optional<Destination> parse(std::string text);
  std::string toString() const { return name.empty() ? addresses.front().toString() : name; }
};

/** What an address is that only a grant of that very address reaches. */
const char* describeInside(const Address& address);

/** What `--allow-net` grants. */
class NetRules {
 public:
  NetRules() = default;
  explicit NetRules(decltype(&isOwnAddress) isOwn) : isOwn_(isOwn) {}

  /** `[*.]HOST[:PORT]`, or nothing for all public addresses. Throws std::invalid_argument, with what is expected. */
  void add(const std::string& text);

  /** Whether the name may be looked up, or one of the addresses tried. */
  ipc::Result<> check(const Destination& host, uint16_t port) const;

  /** Those of `found`, which is what `host` spells or resolved to, that may be tried. Never none. */
  ipc::Result<std::vector<Address>> filter(const Destination& host, std::vector<Address> found, uint16_t port) const;

  /** The ports at which something is granted, with one that stands for all the rest. */
  std::vector<uint16_t> portsToTry() const;

  bool includes(const NetRules& other) const;
  bool empty() const { return !anyPublic_ && rules_.empty(); }
  size_t size() const { return rules_.size(); }

 private:
  struct Rule {
    Destination host;
    std::optional<uint16_t> port;
  };

  /** Whether it is public, and not this machine's, which a script would reach from behind the firewall. */
  bool isOutside(const Address& address) const;
  /** Without a port, these ask about all ports. */
  bool allowsName(const std::string& name, std::optional<uint16_t> port) const;
  bool allowsAddress(const Address& address, std::optional<uint16_t> port) const;

  decltype(&isOwnAddress) isOwn_ = isOwnAddress;
  bool anyPublic_ = false;
  std::vector<Rule> rules_;
};

/** What `--allow-listen` grants. */
class ListenRules {
 public:
  /** `[HOST:]PORT`, or nothing for all of loopback. Throws std::invalid_argument, with what is expected. */
  void add(const std::string& text);

  /** The address to bind. An empty `host` takes the first that is granted for the port. */
  ipc::Result<Address> choose(const std::string& host, uint16_t port) const;
  bool empty() const { return rules_.empty(); }

  bool includes(const ListenRules& other) const;
  size_t size() const { return rules_.size(); }

 private:
  struct Rule {
    /** Unset for loopback. */
    std::optional<Address> address;
    std::optional<uint16_t> port;
  };

  bool allows(const Rule& wanted) const;

  std::vector<Rule> rules_;
};

}  // namespace bulkhead
