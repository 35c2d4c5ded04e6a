// The rules alone: nothing here sends a packet or looks a name up.
#include <gmock/gmock.h>
#include <ifaddrs.h>

#include "supervisor/services/grants/permissions.h"

namespace bulkhead {
namespace {

using testing::HasSubstr;

template <typename Rules>
Rules rulesOf(std::initializer_list<const char*> entries) {
  Rules rules;
  for (const char* entry : entries) rules.add(entry);
  return rules;
}

bool mayTry(const NetRules& rules, const char* host, uint16_t port = 80) {
  return rules.check(Destination::parse(host).value(), port).has_value();
}

/** The addresses that would be tried if `name` resolved to `found`, or the refusal. */
std::string afterLookup(const NetRules& rules, const char* name, std::initializer_list<const char*> found) {
  std::vector<Address> addresses;
  for (const char* text : found) addresses.push_back(Address::parse(text).value());
  const auto allowed = rules.filter(Destination::parse(name).value(), addresses, 80);
  if (!allowed) return allowed.error().reason;
  std::string list;
  for (const Address& address : *allowed) list += address.toString() + ' ';
  return list;
}

std::string bound(const ListenRules& rules, const char* host, uint16_t port) {
  return rules.choose(host, port).transform(&Address::toString).value_or("refused");
}

TEST(Grants, BareNetReachesOnlyPublicAddresses) {
  const auto rules = rulesOf<NetRules>({""});
  for (const char* host : {"127.0.0.1",
                           "127.1",
                           "2130706433",
                           "0x7f.0.0.1",
                           "0177.0.0.1",
                           "127.0.0.1.",
                           "0",
                           "LOCALHOST.",
                           "a.localhost",
                           "10.1.2.3",
                           "172.31.255.255",
                           "192.168.0.1",
                           "169.254.169.254",
                           "100.100.100.200",
                           "168.63.129.16",
                           "224.0.0.1",
                           "255.255.255.255",
                           "::",
                           "::1",
                           "[::ffff:127.0.0.1]",
                           "::ffff:a9fe:a9fe",
                           "::127.0.0.1",
                           "::ffff:0:7f00:1",
                           "64:ff9b::7f00:1",
                           "64:ff9b:1::808:808",
                           "2002:a00:1::",
                           "2001::1",
                           "fe80::1",
                           "fd00:ec2::254",
                           "ff02::1"}) {
    EXPECT_FALSE(mayTry(rules, host)) << host;
  }
  for (const char* host : {"8.8.8.8", "172.32.0.1", "100.128.0.1", "::ffff:8.8.8.8", "64:ff9b::808:808",
                           "2002:808:808::", "[2606:4700::1111]", "example.com"}) {
    EXPECT_TRUE(mayTry(rules, host)) << host;
  }
}

TEST(Grants, OddHostsAreNeitherNamesNorAddresses) {
  using namespace std::string_literals;
  for (const std::string& host : {""s, "8.8.8.8 x"s, "8.8.8.8\0.a"s, "fe80::1%lo"s, "a/b"s, std::string(300, 'a')}) {
    EXPECT_FALSE(Destination::parse(host)) << host;
  }
}

TEST(Grants, NetMatchesHostAndPort) {
  const auto rules = rulesOf<NetRules>({"Example.com:443", "10.0.0.1", "[::1]:81"});
  EXPECT_TRUE(mayTry(rules, "example.COM.", 443));
  EXPECT_FALSE(mayTry(rules, "example.com", 80));
  EXPECT_FALSE(mayTry(rules, "a.example.com", 443));
  EXPECT_FALSE(mayTry(rules, "8.8.8.8", 443));
  EXPECT_TRUE(mayTry(rules, "::ffff:10.0.0.1", 1));
  EXPECT_TRUE(mayTry(rules, "localhost", 81));
  EXPECT_FALSE(mayTry(rules, "127.0.0.1", 81));
  EXPECT_FALSE(mayTry(NetRules(), "example.com"));
  for (const char* bad : {"a:", "a:65536", "http://a", "*", ":80"}) {
    EXPECT_THROW(NetRules().add(bad), std::invalid_argument) << bad;
  }
}

TEST(Grants, AWildcardCoversTheNamesBelowIt) {
  const auto rules = rulesOf<NetRules>({"*.Example.com:80"});
  for (const char* host : {"a.example.com", "b.a.example.com."}) EXPECT_TRUE(mayTry(rules, host)) << host;
  for (const char* host : {"example.com", "anexample.com", "a.example.com.org"})
    EXPECT_FALSE(mayTry(rules, host)) << host;
  EXPECT_FALSE(mayTry(rules, "a.example.com", 443));
  for (const char* bad : {"*.", "*.*.com", "a.*.com", "*.10.0.0.1"})
    EXPECT_THROW(NetRules().add(bad), std::invalid_argument) << bad;
}

TEST(Grants, EachResolvedAddressIsChecked) {
  for (const auto& rules : {rulesOf<NetRules>({""}), rulesOf<NetRules>({"a.test"})}) {
    EXPECT_EQ(afterLookup(rules, "a.test", {"127.0.0.1", "8.8.8.8", "fd00::1"}), "8.8.8.8 ");
    EXPECT_THAT(afterLookup(rules, "a.test", {"10.0.0.5"}), HasSubstr("--allow-net=10.0.0.5:80"));
  }
  EXPECT_EQ(afterLookup(rulesOf<NetRules>({"a.test", "10.0.0.5"}), "a.test", {"10.0.0.6", "10.0.0.5"}), "10.0.0.5 ");
}

TEST(Grants, TheMachinesOwnAddressesHaveToBeNamed) {
  const auto onServer = [](std::initializer_list<const char*> entries) {
    NetRules rules(
        [](const Address& at) { return at == Address::parse("9.9.9.9") || at == Address::parse("2620::9"); });
    for (const char* entry : entries) rules.add(entry);
    return rules;
  };
  const NetRules bare = onServer({""});
  for (const char* host : {"9.9.9.9", "::ffff:909:909", "64:ff9b::909:909", "2002:909:909::", "[2620::9]"}) {
    EXPECT_FALSE(mayTry(bare, host)) << host;
  }
  for (const NetRules& rules : {bare, onServer({"a.test"})}) {
    EXPECT_EQ(afterLookup(rules, "a.test", {"9.9.9.9", "9.9.9.8"}), "9.9.9.8 ");
    EXPECT_THAT(afterLookup(rules, "a.test", {"9.9.9.9"}),
                HasSubstr("this machine's own address, is not allowed; --allow-net=9.9.9.9:80"));
  }
  EXPECT_EQ(afterLookup(onServer({"a.test", "9.9.9.9:80"}), "a.test", {"9.9.9.9"}), "9.9.9.9 ");
  // Nor can a script name one for its worker.
  EXPECT_FALSE(bare.includes(onServer({"9.9.9.9"})));
  EXPECT_TRUE(bare.includes(onServer({"9.9.9.8"})));
}

TEST(Grants, TheMachineKnowsItsAddresses) {
  ifaddrs* all = nullptr;
  ASSERT_EQ(getifaddrs(&all), 0);
  for (const ifaddrs* each = all; each != nullptr; each = each->ifa_next) {
    const int family = each->ifa_addr != nullptr ? each->ifa_addr->sa_family : AF_UNSPEC;
    EXPECT_TRUE((family != AF_INET && family != AF_INET6) || isOwnAddress(Address::of(*each->ifa_addr)));
  }
  freeifaddrs(all);
  EXPECT_FALSE(isOwnAddress(Address::parse("255.255.255.255").value()));
}

TEST(Grants, ADotAtTheEndOfANameIsForTheResolver) {
  EXPECT_TRUE(Destination::parse("a.test.").value().isAbsolute);
  EXPECT_FALSE(Destination::parse("a.test").value().isAbsolute);
  EXPECT_FALSE(Destination::parse("a.test..").has_value());
  EXPECT_TRUE(mayTry(rulesOf<NetRules>({"a.test."}), "a.test"));
}

TEST(Grants, ListenDefaultsToLoopback) {
  const auto bare = rulesOf<ListenRules>({""});
  EXPECT_EQ(bound(bare, "", 0), "127.0.0.1");
  EXPECT_EQ(bound(bare, "::1", 80), "[::1]");
  for (const char* host : {"0.0.0.0", "::", "10.0.0.1", "example.com"}) EXPECT_EQ(bound(bare, host, 80), "refused");

  const auto listed = rulesOf<ListenRules>({"80", "0.0.0.0:81"});
  EXPECT_EQ(bound(listed, "localhost", 80), "127.0.0.1");
  EXPECT_EQ(bound(listed, "0.0.0.0", 80), "refused");
  EXPECT_EQ(bound(listed, "", 81), "0.0.0.0");
  EXPECT_EQ(bound(listed, "127.0.0.1", 81), "127.0.0.1");
  EXPECT_EQ(bound(listed, "::", 81), "refused");
  EXPECT_EQ(bound(listed, "", 0), "refused");
}

TEST(Grants, PathsMatchWholeNames) {
  const PathRules rules{{{.spelled = "/link", .real = "/data"}}};
  EXPECT_TRUE(rules.covers("/data"));
  EXPECT_TRUE(rules.covers("/data/a"));
  for (const char* path : {"/", "/database", "/link/a"}) EXPECT_FALSE(rules.covers(path)) << path;
  EXPECT_EQ(rules.unalias("/link/a"), "/data/a");
  EXPECT_EQ(normalPath("/data", "a/.././/../../b/"), "/b");

  const PathRules all{{{.spelled = "/", .real = "/"}}};
  EXPECT_TRUE(all.covers("/proc/cpuinfo"));
  EXPECT_FALSE(all.covers("/proc/12/environ"));
}

TEST(Grants, WorkersOnlyNarrow) {
  const Permissions owner{.read = {{{.spelled = "/data", .real = "/data"}}},
                          .net = rulesOf<NetRules>({"", "127.0.0.1:80"}),
                          .listen = rulesOf<ListenRules>({"80"}),
                          .env = {{"A", "1"}},
                          .imports = {.tabScript = "/app/main.js", .script = "/app/main.js", .folders = {"/app"}}};
  const auto codeOf = [&](Narrowing::List Narrowing::* kind, const char* entry) {
    Narrowing wanted;
    wanted.*kind = {entry};
    return narrow(owner, wanted, "/data").error_or(ipc::Failure{}).code;
  };
  for (const auto& [kind, narrower, wider] : {std::tuple{&Narrowing::read, "./a", "a/../.."},
                                              {&Narrowing::net, "example.com", "10.0.0.1"},
                                              {&Narrowing::net, "127.0.0.1:80", "127.0.0.1"},
                                              {&Narrowing::listen, "127.0.0.1:80", "0.0.0.0:80"},
                                              {&Narrowing::env, "A", "B"},
                                              {&Narrowing::imports, "/app/lib", "/app/.git"},
                                              {&Narrowing::imports, "/data", "/"}}) {
    EXPECT_EQ(codeOf(kind, narrower), 0) << narrower;
    EXPECT_EQ(codeOf(kind, wider), EACCES) << wider;
  }
  EXPECT_EQ(codeOf(&Narrowing::write, "/data"), EACCES);
  EXPECT_EQ(codeOf(&Narrowing::net, ""), EINVAL);
}

}  // namespace
}  // namespace bulkhead
