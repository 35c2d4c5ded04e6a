import { done, equal, ok, test, throws } from "../check.mjs";

await test("a pattern matches a URL, and names its groups", () => {
  const pattern = new URLPattern("https://:shop.example.com/books/:id(\\d+)/*");
  const { hostname, pathname } = pattern.exec("https://north.example.com/books/12/cover.png");
  equal([hostname.groups, pathname.groups], [{ shop: "north" }, { id: "12", 0: "cover.png" }]);
  ok(!pattern.test("https://north.example.com/books/new/"));
});

await test("regular expressions have set operations, and names any letter", () => {
  const pattern = new URLPattern({ pathname: "/:a𐑐([[a-z]--x])" });
  equal(pattern.exec({ pathname: "/y" }).pathname.groups, { a𐑐: "y" });
  ok(!pattern.test({ pathname: "/x" }));
});

await test("hosts and ports are read as in a URL", async () => {
  equal(new URLPattern({ hostname: "CAFÉ.example/path" }).hostname, "xn--caf-dma.example");
  ok(new URLPattern({ port: "80" }).test({ port: "080x" }));
  equal(new URLPattern("wss://example.com:443").port, "");
  await throws(() => new URLPattern({ hostname: "a b" }), /TypeError.*hostname/);
  await throws(() => new URLPattern({ port: "65536" }), /TypeError.*port/);
});

await test("options, subclasses and comparison", () => {
  class Route extends URLPattern {}
  const route = new Route("/a/:b", "https://example.com", { ignoreCase: true });
  equal(
    [route instanceof Route, route.test("/A/c", "https://example.com"), route.hasRegExpGroups],
    [true, true, false],
  );
  equal(URLPattern.compareComponent("pathname", route, new URLPattern({ pathname: "/a/b" })), -1);
});

await test("a pattern is not cloned as an empty object", () =>
  throws(() => structuredClone(new URLPattern({})), /DataCloneError: URLPattern/));

done();
