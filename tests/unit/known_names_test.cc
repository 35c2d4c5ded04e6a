// The rules alone: nothing here sends a packet or looks a name up.
#include "supervisor/services/net/known_names.h"

#include <gmock/gmock.h>

namespace bulkhead {
namespace {

Permissions granting(std::initializer_list<const char*> hosts) {
  Permissions permissions;
  for (const char* host : hosts) permissions.net.add(host);
  return permissions;
}

Destination host(const char* name) { return Destination::parse(name).value(); }

Address address(const char* text) { return Address::parse(text).value(); }

TEST(KnownNames, OnlyAGrantedNameMayBeLookedUp) {
  const Permissions permissions = granting({"api.example:443"});
  const KnownNames names(permissions);
  EXPECT_TRUE(names.mayLookUp(host("api.example")));
  EXPECT_THAT(names.mayLookUp(host("secret.api.example")).error().reason, testing::HasSubstr("--allow-net"));
}

TEST(KnownNames, AnAddressStandsForItsNameOnTheGrantedPortAlone) {
  const Permissions permissions = granting({"api.example:443"});
  KnownNames names(permissions);
  EXPECT_FALSE(names.nameOf(address("93.184.216.34"), 443));
  ASSERT_TRUE(names.keep(host("api.example"), {address("93.184.216.34")}));
  EXPECT_TRUE(names.nameOf(address("93.184.216.34"), 443));
  EXPECT_FALSE(names.nameOf(address("93.184.216.34"), 22));
  EXPECT_FALSE(names.nameOf(address("93.184.216.35"), 443));
}

TEST(KnownNames, ABareGrantTellsOfNoPrivateAddress) {
  const Permissions permissions = granting({""});
  KnownNames names(permissions);
  EXPECT_THAT(names.keep(host("mixed.example"), {address("10.0.0.1"), address("93.184.216.34")}).value(),
              testing::ElementsAre(address("93.184.216.34")));
  EXPECT_FALSE(names.nameOf(address("10.0.0.1"), 80));
  EXPECT_FALSE(names.keep(host("inner.example"), {address("10.0.0.1")}));
}

}  // namespace
}  // namespace bulkhead
