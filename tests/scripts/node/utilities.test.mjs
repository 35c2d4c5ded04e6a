import assert from "node:assert";
import strict from "node:assert/strict";
import { builtinModules, createRequire } from "node:module";
import path from "node:path";
import querystring from "node:querystring";
import url from "node:url";
import util from "node:util";
import { done, equal, ok, test, throws } from "../check.mjs";

await test("each built-in module is the same by either name and either verb", async () => {
  const require = createRequire(import.meta.url);
  ok(builtinModules.includes("timers/promises"));
  for (const name of builtinModules) {
    const { default: exports, ...named } = await import(name);
    ok(exports === require(`node:${name}`) && exports === require(name), name);
    ok(Object.keys(named).length > 0, name);
    for (const key in named) ok(named[key] === exports[key], `${name}.${key}`);
  }
  equal([global === globalThis, process.versions.node], [true, undefined]);
});

await test("path", () => {
  equal([path.join("a", "", "../../b/"), path.normalize("/../a//./b"), path.join()], ["../b/", "/a/b", "."]);
  equal(
    [path.resolve("x", "/a", "b/"), path.resolve(), path.relative("/a/b", "/a/c")],
    ["/a/b", process.cwd(), "../c"],
  );
  equal([path.dirname("a"), path.basename("/a/b.c/", ".c"), path.extname(".rc")], [".", "b", ""]);
  equal(path.parse("/a/b.tar.gz"), { root: "/", dir: "/a", base: "b.tar.gz", ext: ".gz", name: "b.tar" });
  equal(path.posix.format({ dir: "a", name: "b", ext: "c" }), "a/b.c");
});

await test("url and querystring", () => {
  equal([url.pathToFileURL("/a #?/").href, url.fileURLToPath("file:///a%20b")], ["file:///a%20%23%3F/", "/a b"]);
  const { auth, host, path, query, href } = url.parse("HTTP://u:p%40@Host:81/a b?x=1&x=2#h", true);
  equal([auth, host, path, query.x], ["u:p@", "host:81", "/a%20b?x=1&x=2", ["1", "2"]]);
  equal([href, url.parse("/only?q").query], ["http://u:p%40@host:81/a%20b?x=1&x=2#h", "q"]);
  equal(
    url.format({ protocol: "https", hostname: "::1", pathname: "p", query: { a: "é" } }),
    "https://[::1]/p?a=%C3%A9",
  );
  equal([url.resolve("/a/b", "c"), url.resolve("http://h/a", "/b")], ["/a/c", "http://h/b"]);
  equal(
    [url.resolve("../a", "b"), url.resolve("a/b", "../../c"), url.resolve("a/b/c", "../d")],
    ["../b", "../c", "a/d"],
  );
  equal({ ...querystring.parse("a=b+c&d&e=%") }, { a: "b c", d: "", e: "%" });
});

await test("promisify and callbackify undo each other", async () => {
  const twice = util.promisify(util.callbackify(async (n) => (n ? 2 * n : Promise.reject(null))));
  equal([await twice(2), await util.promisify(setTimeout)(1, "late")], [4, "late"]);
  equal((await throws(() => twice(0), /falsy/)).code, "ERR_FALSY_VALUE_REJECTION");
});

await test("util formats, styles and tells types", () => {
  equal(util.format("%s=%d", "a", 1, { b: 2 }), "a=1 { b: 2 }");
  equal(util.styleText(["bold", "red"], "x", { validateStream: false }), "\x1b[1m\x1b[31mx\x1b[39m\x1b[22m");
  equal(util.styleText("red", "x"), "x");
  const { isDate, isUint8Array, isProxy } = util.types;
  equal(
    [isDate(Object.create(Date.prototype)), isUint8Array(Buffer.of()), isProxy(new Proxy({}, {}))],
    [false, true, true],
  );
});

await test("parseArgs", async () => {
  const options = { all: { type: "boolean", short: "a" }, tag: { type: "string", short: "t", multiple: true } };
  const args = ["-atx", "--tag", "y", "z", "--", "-a"];
  const { values, positionals } = util.parseArgs({ args, options, allowPositionals: true });
  equal([{ ...values }, positionals], [{ all: true, tag: ["x", "y"] }, ["z", "-a"]]);
  await throws(() => util.parseArgs({ args: ["--other"], options }), /Unknown option '--other'/);
});

await test("deep equality looks at prototypes, contents and cycles", () => {
  const cycle = (value) => {
    const object = { value };
    return Object.assign(object, { self: new Set([object]) });
  };
  const same = [cycle, (n) => new Map([[{ n }, 0]]), (n) => new Date(n), (n) => new Error(n), Buffer.of, Object];
  for (const make of same)
    equal(
      [1, 2].map((n) => util.isDeepStrictEqual(make(1), make(n))),
      [true, false],
    );
  assert.deepEqual([1, Object.create(null)], ["1", {}]);
  strict.notDeepEqual(Object.create(null), {});
  strict.partialDeepStrictEqual({ a: [1, 2, 3], b: 1 }, { a: [1, 3] });
});

await test("a failed assertion says what differed", async () => {
  const error = await throws(() => strict.deepEqual({ a: 1, b: 2 }, { a: 1, b: 3 }), /\n\+ {3}b: 2\n- {3}b: 3\n/);
  equal([error.name, error.code, error.operator], ["AssertionError", "ERR_ASSERTION", "deepStrictEqual"]);
  await throws(() => strict.equal(1, 2), /1 !== 2/);
  await throws(() => assert(0, "mine"), /^AssertionError: mine$/);
  await throws(() => assert.match("a", /b/), /did not match/);
});

await test("throws and rejects check the error", async () => {
  const fail = () => JSON.parse("{");
  for (const expected of [SyntaxError, /JSON/, { name: "SyntaxError", message: /JSON/ }, () => true]) {
    assert.throws(fail, expected);
    await assert.rejects(async () => fail(), expected);
  }
  for (const wrong of [TypeError, /XML/, { code: 1 }, () => 1])
    await throws(() => assert.throws(fail, wrong), /^Assert/);
  await throws(() => assert.rejects(Promise.resolve()), /Missing expected rejection/);
  await throws(() => assert.doesNotThrow(fail), /unwanted exception/);
});

done();
