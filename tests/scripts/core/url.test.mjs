import { done, equal, range, test, throws } from "../check.mjs";

const PARTS = ["protocol", "username", "password", "hostname", "port", "pathname", "search", "hash", "origin"];

await test("a URL falls into its parts", () => {
  const examples = {
    "HTTP://u:p@Bücher.example:81/a/../b c?q=é#h":
      "http:|u|p|xn--bcher-kva.example|81|/b%20c|?q=%C3%A9|#h|http://xn--bcher-kva.example:81",
    "https://[0:0::1]:443?#": "https:|||[::1]||/|||https://[::1]",
    "ws://:p@0x7f.1/": "ws:||p|127.0.0.1||/|||ws://127.0.0.1",
    "file:///a/b": "file:|||||/a/b|||null",
    "mailto::a@b?c": "mailto:|||||:a@b|?c||null",
    "web+x:/.//a": "web+x:|||||//a|||null",
    "blob:https://a.example/1": "blob:|||||https://a.example/1|||https://a.example",
  };
  for (const [input, expected] of Object.entries(examples)) {
    equal(PARTS.map((part) => new URL(input)[part]).join("|"), expected);
  }
});

await test("an invalid URL throws, or gives null or false", async () => {
  for (const args of [["a"], ["http://"], ["http://a:65536"], ["a:b", "no base"], ["b", "a:opaque"]]) {
    await throws(() => new URL(...args), /^TypeError: Invalid URL/);
    equal([URL.parse(...args), URL.canParse(...args)], [null, false]);
  }
  equal(JSON.stringify(URL.parse("../c", new URL("http://a/x/y/z"))), '"http://a/x/c"');
});

await test("a setter changes its part, or ignores what is invalid", () => {
  const url = new URL("http://a/");
  Object.assign(url, { protocol: "https", username: "@", host: "b:8", pathname: "?", search: "x y", hash: "h" });
  Object.assign(url, { protocol: "x", hostname: "a b", port: "z" });
  equal(url.href, "https://%40@b:8/%3F?x%20y#h");
});

await test("a URL and its searchParams follow each other", () => {
  const url = new URL("http://a/?x=1#h");
  const { searchParams } = url;
  searchParams.append("y z", "é&~");
  equal([url.hash, url.search], ["#h", "?x=1&y+z=%C3%A9%26%7E"]);
  searchParams.delete("y z");
  url.pathname = "p";
  equal(`${url}`, "http://a/p?x=1#h");
  searchParams.set("lost", "1");
  url.search = "k=v";
  equal([...searchParams], [["k", "v"]]);
  searchParams.set("lost", "1");
  url.href = "http://b/?n";
  equal([url.href, [...searchParams]], ["http://b/?n", [["n", ""]]]);
  searchParams.delete("n");
  equal(url.toJSON(), "http://b/");
  for (const i of range(50_000)) searchParams.append("i", i);
  equal(new URL(url).searchParams.size, 50_000);
});

await test("URLSearchParams is an ordered list", async () => {
  const params = new URLSearchParams("?b=1&a=%zz&&b=2+2&c&a=%ff");
  equal([params.size, params.get("a"), params.get("d"), params.getAll("b")], [5, "%zz", null, ["1", "2 2"]]);
  equal([params.has("b", "1"), params.has("b", "3")], [true, false]);
  params.sort();
  params.set("b", "3");
  params.delete("a", "%zz");
  equal(`${params}`, "a=%EF%BF%BD&b=3&c=");
  equal(`${new URLSearchParams({ a: 1 })}&${new URLSearchParams(new Map([["\ud800", 2]]))}`, "a=1&%EF%BF%BD=2");
  await throws(() => new URLSearchParams([["a"]]), /^TypeError/);
});

await test("the text of search parameters follows each change", () => {
  const url = new URL("http://a/?a=1&b=2&a=3&c=4");
  const params = url.searchParams;
  equal(`${params}`, "a=1&b=2&a=3&c=4");
  params.set("a", "~");
  params.set("d", "*");
  equal(`${params}`, "a=%7E&b=2&c=4&d=*");
  url.search = "e=5";
  equal(`${params}`, "e=5");
});

done();
