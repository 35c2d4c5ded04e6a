// What a host supplies: functions, modules, fetch and a logger.
import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { HostError } from "bulkhead";
import { sharedRuntime, withResolvers } from "./support.mjs";

const runtime = await sharedRuntime();

async function spawn(t, options) {
  const sandbox = await runtime.spawn(options);
  t.after(() => sandbox.close());
  return sandbox;
}

test("a host function is synchronous unless it gives a promise", async (t) => {
  const host = { add: (a, b) => a + b, later: (a) => turn(a), declared: async (a) => a };
  const sandbox = await spawn(t, { host });
  const code = `const all = [host.add(1, 2), host.later(4), host.declared(5)];
    return [all.map((it) => it instanceof Promise), await Promise.all(all)]`;
  assert.deepEqual(await sandbox.run(code), [
    [false, true, true],
    [3, 4, 5],
  ]);
  assert.equal(sandbox.runSync("return host.add('a', 'b')"), "ab");
});

test("a blocking call cannot wait for a promise, and says so", async (t) => {
  const sandbox = await spawn(t, { host: { later: () => Promise.reject(1), declared: async () => assert.fail() } });
  for (const name of ["later", "declared"]) {
    const message = new RegExp(`host.${name} is asynchronous`);
    assert.throws(() => sandbox.runSync(`return await host.${name}()`), { reason: "error", message });
  }
  assert.equal(sandbox.runSync("return 1"), 1);
});

test("only a HostError tells the script why", async (t) => {
  const secret = new Error("the password is wrong");
  const raise = (error) => () => {
    throw error;
  };
  const host = { secret: raise(secret), open: async () => raise(new HostError("no such row"))(), odd: raise(7) };
  const sandbox = await spawn(t, { host: { ...host, uncloneable: () => () => {} } });
  const caught = (name) => sandbox.run(`try { await host.${name}() } catch (e) { return e.message }`);
  assert.equal(await caught("secret"), "host.secret failed");
  assert.equal(await caught("open"), "no such row");
  assert.equal(await caught("uncloneable"), "host.uncloneable failed");
  await assert.rejects(sandbox.run("host.secret()"), (error) => error.cause === secret);
  assert.throws(() => sandbox.runSync("host.odd()"), { message: "host.odd failed", cause: 7 });
});

test("a host function may use other sandboxes, and close its own", async (t) => {
  const inner = await spawn(t);
  await inner.load("function shout(text) { return text.toUpperCase() }");
  const host = {
    shout: (text) => inner.callSync("shout", text),
    own: () => outer.runSync(""),
    quit: () => void outer.close(),
  };
  const outer = await spawn(t, { host });
  assert.deepEqual(outer.runSync("return [host.shout(a), a]", { globals: { a: "a" } }), ["A", "a"]);
  assert.equal(await outer.run("return host.shout('b')"), "B");
  await assert.rejects(outer.run("host.own()"), (error) => error.cause instanceof Error);
  await assert.rejects(outer.run("host.quit(); for (;;);"), { reason: "terminated" });
});

test("a host whose stack is full fails the host call, and goes on", async (t) => {
  const sandbox = await spawn(t, { host: { one: () => 1 }, onLog() {} });
  await sandbox.load("function one() { console.log(); return host.one() }");
  const atEachDepth = () => {
    try {
      return atEachDepth();
    } catch {
      return sandbox.callSync("one");
    }
  };
  assert.equal(atEachDepth(), 1);
});

test("host calls past the limit wait, and an answer may come too late", async (t) => {
  let [active, most] = [0, 0];
  const [asked, late] = [withResolvers(), withResolvers()];
  const work = async () => {
    most = Math.max(most, ++active);
    await turn();
    active--;
  };
  const hang = () => {
    asked.resolve();
    return late.promise;
  };
  const sandbox = await spawn(t, { host: { work, hang }, limits: { hostCalls: 3 } });
  await sandbox.run("for (let i = 0; i < 50; i++) host.work()");
  assert.ok(active === 0 && most <= 3);
  const hanging = assert.rejects(sandbox.run("await host.hang()"), { reason: "terminated" });
  await asked.promise;
  await Promise.all([sandbox.close(), hanging]);
  late.resolve(1);
  await turn();
});

test("a host function sees its caller's AsyncLocalStorage", async (t) => {
  const storage = new AsyncLocalStorage();
  const sandbox = await spawn(t, { host: { who: () => storage.getStore() } });
  const calls = ["a", "b", "c"].map((name) => storage.run(name, () => sandbox.run("return host.who()")));
  assert.deepEqual(await Promise.all(calls), ["a", "b", "c"]);
});

test("modules come from an object or a function", async (t) => {
  const sources = { one: "export { default } from 'two'", two: "export default 2" };
  for (const modules of [sources, (name) => sources[name], (name) => turn(sources[name])]) {
    const sandbox = await spawn(t, { modules });
    assert.equal(await sandbox.run("return (await import('one')).default"), 2);
    await assert.rejects(sandbox.run("await import('three')"), /three/);
  }
});

test("fetch gets each exchange apart, and its body is not decoded twice", async (t) => {
  const server = createServer((request, response) => {
    if (request.url === "/old") response.writeHead(307, { location: "/new" }).end();
    else response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(`key ${request.headers.key}`));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  const seen = [];
  const sandbox = await spawn(t, {
    async fetch(request) {
      seen.push([request.method, new URL(request.url).pathname, request.redirect, await request.clone().text()]);
      request.headers.set("key", "secret");
      return fetch(request);
    },
  });
  const globals = { url: `http://127.0.0.1:${server.address().port}/old` };
  const code = "return (await fetch(url, { method: 'POST', body: 'hi' })).text()";
  assert.equal(await sandbox.run(code, { globals }), "key secret");
  assert.deepEqual(seen, [
    ["POST", "/old", "manual", "hi"],
    ["POST", "/new", "manual", "hi"],
  ]);
  assert.throws(() => sandbox.runSync(code, { globals }), { reason: "error" });
});

test("a response is read only as far as the script does, and a request ends with its call", async (t) => {
  const asked = withResolvers();
  const endless = () => new Response(new ReadableStream({ pull: (sink) => sink.enqueue(new Uint8Array(1000)) }));
  const serve = (request) => (request.url.endsWith("endless") ? endless() : new Promise(() => asked.resolve(request)));
  const sandbox = await spawn(t, { fetch: serve, limits: { valueBytes: 10_000 } });
  const read =
    "let n = 0; for await (const it of (await fetch('http://api.invalid/endless')).body) if ((n += it.length) > 5e4) return n";
  assert.equal(await sandbox.run(read), 51_000);
  const hanging = assert.rejects(sandbox.run("await fetch('http://api.invalid/')"));
  const request = await asked.promise;
  await Promise.all([sandbox.close(), hanging]);
  assert.equal(request.signal.aborted, true);
});

test("logs come in order, even if the logger throws", async (t) => {
  const logs = [];
  const onLog = (level, text) => {
    logs.push(`${level} ${text}`);
    if (text === "b") throw new Error("a broken logger");
  };
  const sandbox = await spawn(t, { onLog });
  const warn = t.mock.method(process, "emitWarning", () => {});
  assert.equal(sandbox.runSync("console.log('a'); console.error('b'); console.info({ c: 1 }); return 1"), 1);
  assert.deepEqual(logs, ["log a", "error b", "info { c: 1 }"]);
  assert.match(warn.mock.calls[0].arguments[1].detail, /a broken logger/);
});
