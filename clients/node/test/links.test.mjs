import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { test } from "node:test";
import { expose, HostError } from "bulkhead";
import { inNewProcess, sharedRuntime, spawnerOf, until, withResolvers } from "./support.mjs";

const runtime = await sharedRuntime();
const spawn = spawnerOf(runtime);

async function collect(stream) {
  const chunks = [];
  for await (const chunk of stream) chunks.push(chunk);
  return chunks;
}

for (const live of [false, true]) {
  const kind = live ? "live" : "plain";

  test(`functions cross both ways in a ${kind} sandbox`, async (t) => {
    const hooks = new Set();
    const sandbox = await spawn(t, {
      live,
      host: { on: ({ hook }) => void hooks.add(hook), off: (hook) => hooks.delete(hook) },
    });
    const api = await sandbox.run(
      "let n = 0; return { next: () => ++n, all: new Map([[1, async (f) => f(n) + await f(2)]]), fail() { throw new RangeError('no') } }",
    );
    assert.equal(await api.next(), 1);
    assert.equal(await api.all.get(1)(expose((n) => 10 * n)), 30);
    await assert.rejects(api.fail(), { name: "RangeError", reason: "error" });
    await assert.rejects(api.next({ list: [() => {}] }), { name: "DataCloneError", message: /list\[0\]/ });
    assert.equal(await sandbox.run("const hook = () => {}; host.on({ hook }); return host.off(hook)"), true);
    await assert.rejects(sandbox.run("return [() => {}, { bad: Symbol() }]"), {
      name: "DataCloneError",
      message: /\[1\]\.bad/,
    });
    await assert.rejects(sandbox.run("for (const all = []; ; ) all.push(new Uint8Array(1e7).fill(1))"), {
      reason: "memory",
    });
    await assert.rejects(api.next(), { reason: "memory", isSandboxClosed: true });
  });

  test(`streams cross both ways in a ${kind} sandbox`, async (t) => {
    const sandbox = await spawn(t, {
      live,
      host: { sum: async (stream) => (await collect(stream)).reduce((a, b) => a + b) },
    });
    await sandbox.load(`async function* twice(source) { for await (const n of source) yield 2 * n }
      const upper = (stream) => stream.pipeThrough(new TransformStream({ transform: (text, out) => out.enqueue(text.toUpperCase()) }));
      async function* broken() { yield 1; throw new TypeError("broken") }`);
    assert.deepEqual(await collect(await sandbox.call("twice", Readable.from([1, 2, 3]))), [2, 4, 6]);
    const upper = await sandbox.call("upper", ReadableStream.from(["a", "b"]));
    assert.ok(upper instanceof ReadableStream);
    assert.deepEqual(await collect(upper), ["A", "B"]);
    assert.equal(await sandbox.run("return host.sum(twice([1, 2]))"), 6);
    await assert.rejects(collect(await sandbox.call("broken")), { name: "TypeError", message: "broken" });
    const failing = (async function* () {
      yield 1;
      throw new HostError("told");
    })();
    await assert.rejects(collect(await sandbox.call("twice", failing)), { message: "told" });
  });

  test(`a stream that nobody reads waits, and cancelling reaches its source, in a ${kind} sandbox`, async (t) => {
    const sandbox = await spawn(t, { live });
    const source = { given: 0, isOver: false };
    async function* endless() {
      try {
        for (;;) yield ++source.given;
      } finally {
        source.isOver = true;
      }
    }
    const stream = await sandbox.run(
      "return (async function* () { try { yield* source } finally { globalThis.isOver = true } })()",
      { globals: { source: endless() } },
    );
    assert.deepEqual([(await stream.next()).value, (await stream.next()).value], [1, 2]);
    await sandbox.run("await new Promise((resolve) => setTimeout(resolve, 10))");
    assert.equal(source.given, 2);
    await stream.return();
    assert.equal(await sandbox.run("return isOver"), true);
    await until(() => source.isOver);
  });

  test(`requests and responses cross both ways in a ${kind} sandbox`, async (t) => {
    const sandbox = await spawn(t, { live, limits: { valueBytes: 100_000 } });
    await sandbox.load(`const echo = (request) => new Response(request.body, { status: 201, headers: [["set-cookie", "a=1"], ["set-cookie", request.method]] });
      const forward = async (response) => new Request("http://b.test/" + response.status, { method: "PUT", body: await response.text() })`);
    const body = Buffer.alloc(1e6, "abc");
    const response = await sandbox.call("echo", new Request("http://a.test/", { method: "POST", body }));
    assert.deepEqual([response.status, response.headers.getSetCookie()], [201, ["a=1", "POST"]]);
    assert.ok(body.equals(Buffer.from(await response.arrayBuffer())));
    const request = await sandbox.call("forward", new Response("é", { status: 404 }));
    assert.deepEqual([request.url, request.method, await request.text()], ["http://b.test/404", "PUT", "é"]);
    await assert.rejects(sandbox.call("forward", response), /has been read/);
  });
}

test("closing a sandbox fails its streams with its reason, and cancels the host's", async (t) => {
  const sandbox = await spawn(t, { live: true });
  const cancelled = withResolvers();
  const stream = await sandbox.run("return new ReadableStream()", {
    globals: { kept: new ReadableStream({ cancel: cancelled.resolve }) },
  });
  const reading = assert.rejects(stream.getReader().read(), { reason: "terminated", isSandboxClosed: true });
  await sandbox.usage();
  await Promise.all([sandbox.close(), reading, cancelled.promise]);
});

test("the option fetch streams both ways, and serves http and workers too", async (t) => {
  const more = withResolvers();
  async function* reply(request) {
    yield Buffer.from(`${request.method} ${request.url} ${await request.text()}`);
    if (request.url.endsWith("slow")) await more.promise;
    yield Buffer.from("!");
  }
  const fetch = (request) => new Response(ReadableStream.from(reply(request)));
  const sandbox = await spawn(t, { fetch, host: { more: more.resolve }, modules: { one: "export default 1" } });
  const streaming = `const body = ReadableStream.from([Buffer.from("up")]);
    const response = await fetch("https://a.test/slow", { method: "POST", body, duplex: "half" }), parts = [];
    for await (const part of response.body) parts.push(Buffer.from(part).toString(), host.more());
    return parts.filter(Boolean)`;
  assert.deepEqual(await sandbox.run(streaming), ["POST https://a.test/slow up", "!"]);
  const https = `const response = await new Promise((resolve, reject) => require("https").request("https://a.test/x", { method: "PUT" }, resolve).on("error", reject).end("body"));
    return Buffer.concat(await response.toArray()).toString()`;
  assert.equal(await sandbox.run(https), "PUT https://a.test/x body!");
  const source = `import one from "one"; postMessage(one + await (await fetch("http://w.test/")).text())`;
  const worker = `const worker = new Worker(URL.createObjectURL(new Blob([source])), { type: "module" });
    return new Promise((resolve, reject) => Object.assign(worker, { onmessage: ({ data }) => resolve(data), onerror: ({ message }) => reject(message) }))`;
  assert.equal(await sandbox.run(worker, { globals: { source } }), "1GET http://w.test/ !");
});

test("a fetch that the script aborts or stops reading is aborted in the host", async (t) => {
  const signals = [];
  function fetch({ url, signal }) {
    signals.push(signal);
    return url.endsWith("head") ? new Promise(() => {}) : new Response(new ReadableStream());
  }
  const sandbox = await spawn(t, { fetch });
  await sandbox.run(`const abort = new AbortController(), first = fetch("http://a.test/head", abort).catch(() => {});
    await (await fetch("http://a.test/body")).body.cancel(); abort.abort(); await first`);
  await until(() => signals.length === 2 && signals.every(({ aborted }) => aborted));
});

test("what each side holds of the other's is bounded", async (t) => {
  const kept = [];
  const host = { keep: (all) => void kept.push(all), open: () => (async function* () {})() };
  const sandbox = await spawn(t, { host });
  const hoard = "for (;;) host.keep(Array.from({ length: 4096 }, () => () => {}))";
  await assert.rejects(sandbox.run(hoard), { name: "RangeError", message: /65536/ });
  assert.equal(kept.flat().length, 65536);
  assert.equal(
    await sandbox.run("for (let i = 0; i < 1500; i++) { host.open(); await new Promise(setImmediate) } return 1"),
    1,
  );
  await assert.rejects(sandbox.run("for (globalThis.all = []; ; ) all.push(host.open())"), {
    name: "RangeError",
    message: /too many/,
  });
  assert.equal(await sandbox.run("return all.length"), 1024);
});

test("a callback is freed when it is collected, and keeps its sandbox until then", async () => {
  const output = await inNewProcess(
    `const runtime = await bulkhead.start(), settle = async () => { gc(); await new Promise((resolve) => setTimeout(resolve, 1)) };
    const make = await (await runtime.spawn()).run("return () => Array.from({ length: 20000 }, () => () => {})");
    for (let i = 0; i < 5; i++) { await make(); await settle(); await settle() }
    console.log(runtime.stats().sandboxes)`,
    "--expose-gc",
  );
  assert.equal(output, "1\n");
});
