// A worker's `permissions`: whatever is asked for, the worker may do nothing that its owner may not.
// These are pure functions, which look up no name and touch no file.
#include "supervisor/services/grants/permissions.h"
#include "tests/fuzz/fuzz.h"

namespace bulkhead::testing {
namespace {

std::string makeText(Input& input) {
  constexpr const char* kParts[] = {"/",    "/..", "/.",  "/data",     "/code",     "/a.js",     "/.git", "example.com",
                                    "api.", ":80", ":81", "localhost", "127.0.0.1", "192.0.2.1", "[::1]", "80"};
  std::string text;
  for (int parts = input.ConsumeIntegralInRange(1, 4); parts > 0; parts--) {
    text += input.ConsumeBool() ? input.PickValueInArray(kParts) : input.ConsumeRandomLengthString(24);
  }
  return text;
}

Permissions makeOwner() {
  Permissions owner;
  owner.read.grants = {{.spelled = "/data", .real = "/real/data"}};
  owner.write.grants = {{.spelled = "/data/code", .real = "/real/data/code"}};
  for (const char* rule : {"example.com:80", "192.0.2.1", "localhost:81"}) owner.net.add(rule);
  owner.listen.add("80");
  owner.imports = {.tabScript = "/code/main.js", .script = "/code/main.js", .folders = {"/code"}};
  return owner;
}

}  // namespace

void fuzz(Input& input) {
  static const Permissions kOwner = makeOwner();
  Narrowing wanted;
  wanted.*input.PickValueInArray({&Narrowing::read, &Narrowing::write, &Narrowing::net, &Narrowing::listen,
                                  &Narrowing::imports}) = {makeText(input)};
  const auto worker = narrow(kOwner, wanted, "/code");
  if (!worker) return;

  const std::string text = makeText(input);
  const auto port = input.PickValueInArray<uint16_t>({0, 80, 81, 443});
  const auto expectNoWider = [&](const char* what, auto allows) { expect(!allows(*worker) || allows(kOwner), what); };
  const std::string path = kOwner.read.unalias(normalPath("/code", text));
  expectNoWider("a worker reads more", [&](const Permissions& who) { return who.read.covers(path); });
  expectNoWider("a worker writes more", [&](const Permissions& who) { return who.write.covers(path); });
  expectNoWider("a worker imports more", [&](const Permissions& who) { return who.refusalOfImport(path).empty(); });
  expectNoWider("a worker listens on more",
                [&](const Permissions& who) { return who.listen.choose(text, port).has_value(); });
  if (const auto host = Destination::parse(text)) {
    expectNoWider("a worker connects to more",
                  [&](const Permissions& who) { return who.net.check(*host, port).has_value(); });
  }
}

}  // namespace bulkhead::testing
