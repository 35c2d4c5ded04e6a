// How a call fails, and what becomes of the work that it leaves behind.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { types } from "node:util";
import { HostError } from "bulkhead";
import { sharedRuntime, until, withResolvers } from "./support.mjs";

const runtime = await sharedRuntime();

async function spawn(t, options) {
  const sandbox = await runtime.spawn(options);
  t.after(() => sandbox.close());
  return sandbox;
}

const failureOf = (call) => call.then(assert.fail, (error) => error);

test("a failure waits for no host call, and a late answer reaches its own promise", async (t) => {
  const late = withResolvers();
  const broken = () => Promise.reject(new HostError("no such page"));
  const sandbox = await spawn(t, { host: { slow: () => late.promise, broken, same: async (it) => it } });
  await assert.rejects(sandbox.run("await Promise.all([(globalThis.kept = host.slow()), host.broken()])"), {
    message: "no such page",
  });
  assert.equal(await sandbox.run("return host.same(1)"), 1);
  assert.equal(sandbox.runSync("return 2"), 2);
  late.resolve("late");
  await late.promise;
  assert.deepEqual(await sandbox.run("return [await host.same(3), await kept]"), [3, "late"]);
});

test("a failed call's host calls that have not started never do, and the others have room of their own", async (t) => {
  const [late, seen] = [withResolvers(), []];
  const slow = async (item) => seen.push(item) && late.promise;
  const sandbox = await spawn(t, { host: { slow, now: () => 1, soon: async () => 2 }, limits: { hostCalls: 2 } });
  await assert.rejects(sandbox.run("for (let i = 0; i < 9; i++) host.slow(i); throw new Error('own')"), /own/);
  for (let i = 0; i < 4; i++) {
    assert.equal(await sandbox.run("return host.now() + await host.soon()"), 3);
    await assert.rejects(sandbox.run("for (let i = 0; i < 9; i++) host.slow(i); throw new Error('own')"), /own/);
  }
  const reached = sandbox.run("return host.slow('next')");
  await sandbox.usage();
  assert.deepEqual(seen, Array(5).fill([0, 1]).flat());
  late.resolve(1);
  assert.equal(await reached, 1);
  assert.deepEqual(seen.slice(10), ["next"]);
});

test("a host call that has waited for room has its arguments as they were", async (t) => {
  const sandbox = await spawn(t, {
    host: { show: async (it) => Buffer.isBuffer(it) && String(it) },
    limits: { hostCalls: 1 },
  });
  const code = "const it = Buffer.from('a'), all = [host.show(it), host.show(it)]; it[0]++; return Promise.all(all)";
  assert.deepEqual(await sandbox.run(code), ["a", "a"]);
});

test("a failed call's own promise settles no later call", async (t) => {
  const sandbox = await spawn(t);
  await assert.rejects(sandbox.run("Promise.reject(1); await new Promise(setImmediate); throw 2"), { message: "1" });
  assert.equal(await sandbox.run("return 3"), 3);
});

test("a loop that a failed call has left holds up no later call", async (t) => {
  const sandbox = await spawn(t, { host: { tick: () => sleep(1) } });
  await assert.rejects(sandbox.run("(async () => { for (;;) await host.tick() })(); throw 1"));
  assert.equal(await sandbox.run("await new Promise((r) => setTimeout(r, 20)); return 1"), 1);
});

const worker = `new Worker("data:text/javascript,onmessage = ({ data }) => { if (data) postMessage(0); else throw new Error('left') }")`;
const leftovers = {
  timer: "const id = setInterval(() => go && (clearInterval(id), fail()), 1)",
  immediate: "(function again() { go ? fail() : setImmediate(again) })()",
  tick: "started.then(() => process.nextTick(fail))",
  microtask: "started.then(() => queueMicrotask(fail))",
  "promise chain": "started.then(() => 1).then(fail)",
  "async function": "(async () => { await started; await new Promise(setImmediate); fail() })()",
  "port's listener":
    "const { port1, port2 } = new MessageChannel(); port1.onmessage = fail; trigger = () => port2.postMessage(0)",
  worker: `const worker = ${worker}; trigger = () => worker.postMessage(false)`,
  "worker's listener": `const worker = ${worker}; worker.onmessage = fail; trigger = () => worker.postMessage(true)`,
};
const PRELUDE = `var go = false, trigger = () => {}, { promise: started, resolve: start } = Promise.withResolvers();
  function fail() { throw new Error("left") }`;
const PROVOKE =
  "go = true; start(); trigger(); while (!host.hasLogged()) await new Promise((r) => setTimeout(r, 1)); return 1";

for (const [name, code] of Object.entries(leftovers)) {
  test(`the error of a ${name} fails its own call, and is only logged in a later one`, async (t) => {
    const logs = [];
    const options = { host: { hasLogged: () => logs.length > 0 }, onLog: (...log) => logs.push(log) };
    const [own, other] = [await spawn(t, options), await spawn(t, options)];
    await own.load(PRELUDE);
    await assert.rejects(own.run(`${code}; ${PROVOKE}`), { message: "left" });
    await other.load(PRELUDE);
    await other.run(code);
    assert.equal(await other.run(PROVOKE), 1);
    assert.equal(logs[0][0], "error");
    assert.match(logs[0][1], /Error: left/);
  });
}

const servers = {
  listener: `const { port1, port2 } = new MessageChannel(); let done; port2.onmessage = ({ data }) => done(data.a.b);
    const ask = (it) => new Promise((resolve) => { done = resolve; port1.postMessage(it) })`,
  worker: `const worker = new Worker("data:text/javascript,onmessage = ({ data }) => postMessage(data.a.b)");
    const ask = (it) => new Promise((resolve) => { worker.onmessage = ({ data }) => resolve(data); worker.postMessage(it) })`,
  "listener that the call runs": `const target = new EventTarget(); let value;
    target.addEventListener("ask", () => { value = value.a.b });
    const ask = (it) => { value = it; target.dispatchEvent(new Event("ask")); return value }`,
};
for (const [name, source] of Object.entries(servers)) {
  test(`a call fails with the error that it caused in a ${name} from load`, async (t) => {
    const sandbox = await spawn(t);
    await sandbox.load(source);
    await assert.rejects(sandbox.call("ask", {}), { name: "TypeError", message: /reading 'b'/ });
    assert.equal(await sandbox.call("ask", { a: { b: 1 } }), 1);
    await assert.rejects(sandbox.run("await new Promise(() => {})"), /can never settle/);
  });
}

test("a call that times out after a leftover's error names that error", async (t) => {
  const sandbox = await spawn(t);
  await sandbox.load("var jobs = []; setInterval(() => jobs.pop()?.(), 1)");
  const waiting = sandbox.run("await new Promise(() => jobs.push(() => null.x))", { limits: { wallMs: 500 } });
  await assert.rejects(waiting, { reason: "timeout", message: /threw TypeError: .*reading 'x'/ });
});

test("leftovers have time limits of their own, and are named if they pass them", async (t) => {
  const sandbox = await spawn(t, { limits: { cpuMs: 300 } });
  await sandbox.load("function burn(ms) { for (const end = performance.now() + ms; performance.now() < end; ); }");
  await sandbox.run("setImmediate(burn, 200)");
  assert.equal(await sandbox.run("burn(200); return 1"), 1);
  await sandbox.run("setImmediate(burn, Infinity)");
  await assert.rejects(sandbox.run("return 1"), { reason: "cpu", message: /^what an earlier call left behind/ });

  const other = await spawn(t, { limits: { cpuMs: 100 } });
  await other.run("setImmediate(() => { for (const end = performance.now() + 5; performance.now() < end; ); })");
  await assert.rejects(other.run("for (;;);"), { reason: "cpu", message: /^it used more/ });
});

test("finalizers run between quick calls", async (t) => {
  const sandbox = await spawn(t);
  await sandbox.load(`let count = 0; const registry = new FinalizationRegistry(() => count++);
    function add() { registry.register({}, new Array(5000).fill(1.5)); return count }`);
  for (let i = 0; i < 8000; i++) sandbox.callSync("add");
  assert.ok(sandbox.callSync("add") > 0);
});

test("neither a flood of such errors nor a template's timer fails a call", async (t) => {
  const setup = "for (let i = 0; i < 200; i++) setTimeout(() => { throw new Error('left') }, 1)";
  const template = await runtime.template({ setup });
  const logs = [];
  const sandbox = await template.spawn({ limits: { outputBytes: 1000 }, onLog: (_, text) => logs.push(text) });
  t.after(() => Promise.all([template.close(), sandbox.close()]));
  await sandbox.run("await new Promise((r) => setTimeout(r, 5)); console.log('own')");
  assert.match(logs.at(-2), /left out/);
  assert.equal(logs.at(-1), "own");
});

test("timers and immediates that are due run before a call", async (t) => {
  const sandbox = await spawn(t);
  await sandbox.run("globalThis.seen = []; setImmediate(() => seen.push('immediate'))");
  assert.deepEqual(await sandbox.run("setTimeout(() => seen.push('timer'), 2); return seen.splice(0)"), ["immediate"]);
  // The timer falls due.
  await sleep(10);
  assert.deepEqual(await sandbox.run("return seen"), ["timer"]);
});

test("what a socket got between calls is taken in before the next", async (t) => {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close());
  const { port } = server.address();
  const sandbox = await spawn(t, { permissions: { net: [`127.0.0.1:${port}`] } });
  const connect = `globalThis.seen = []; await new Promise((resolve) => require("net").connect(${port}, "127.0.0.1", resolve)
    .on("data", (data) => seen.push(String(data))).on("end", () => seen.push("end")))`;
  const [[socket]] = await Promise.all([once(server, "connection"), sandbox.run(connect)]);
  socket.end("bye");
  await once(socket, "finish");
  await until(async () => (await sandbox.run("return seen.join()")) === "bye,end");
});

test("a socket's callback belongs to the call that last wrote to it", async (t) => {
  const server = createServer((socket) => socket.on("error", () => {}).pipe(socket)).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close());
  const { port } = server.address();
  const logs = [];
  const sandbox = await spawn(t, {
    permissions: { net: [`127.0.0.1:${port}`] },
    host: { hasLogged: () => logs.length > 0 },
    onLog: (level) => logs.push(level),
  });
  await sandbox.load(PRELUDE);
  await sandbox.run(
    `globalThis.socket = require("net").connect(${port}, "127.0.0.1").on("data", fail); socket.write("a")`,
  );
  assert.deepEqual([await sandbox.run(PROVOKE), logs], [1, ["error"]]);
  await assert.rejects(sandbox.run("socket.write('b'); await new Promise(() => {})"), { message: "left" });
});

test("thrown has the error's fields and causes, but for what cannot cross", async (t) => {
  const sandbox = await spawn(t, { limits: { valueBytes: 10_000 } });
  const { thrown, message } = await failureOf(
    sandbox.run(`class Conflict extends Error { name = "Conflict"; status = 409; retry() {} }
      const inner = Object.assign(new TypeError("inner", { cause: { id: 7, close() {} } }), { code: "E" });
      const error = Object.assign(new Conflict("taken", { cause: inner }), { done: () => {}, body: "x".repeat(1e5) });
      throw Object.defineProperty(error, "trap", { enumerable: true, get() { throw 1 } })`),
  );
  assert.ok(types.isNativeError(thrown) && thrown.cause instanceof TypeError);
  assert.deepEqual(
    [message, thrown.name, thrown.message, { ...thrown }],
    ["taken", "Conflict", "taken", { status: 409 }],
  );
  assert.match(thrown.stack, /sandbox\.js:3/);
  assert.deepEqual([thrown.cause.code, thrown.cause.cause], ["E", { id: 7 }]);
  for (const [code, expected] of [
    ["null", null],
    ["'text'", "text"],
    ["{ a: [1] }", { a: [1] }],
    ["() => {}", undefined],
  ]) {
    assert.deepEqual((await failureOf(sandbox.run(`throw ${code}`))).thrown, expected);
  }
  const circular = await failureOf(sandbox.run("const error = new Error('own'); throw (error.cause = error)"));
  assert.equal(circular.thrown.message, "own");
});

test("exitCode is that of process.exit, and of nothing else", async (t) => {
  for (const code of [0, 7]) await assert.rejects((await spawn(t)).run(`process.exit(${code})`), { exitCode: code });
  const sandbox = await spawn(t, { limits: { cpuMs: 50 } });
  for (const code of ["throw 1", "for (;;);"]) assert.equal((await failureOf(sandbox.run(code))).exitCode, undefined);
});

test("a HostError's own fields reach the script, and no other error's", async (t) => {
  const raise = (Type) => () => {
    throw Object.assign(new Type("no", { cause: "secret" }), { code: "SLOW", retry: { ms: 5 }, close() {} });
  };
  const host = { now: raise(HostError), later: async () => raise(HostError)(), other: raise(Error) };
  const sandbox = await spawn(t, { host });
  const caught = (name) => sandbox.run(`try { await host.${name}() } catch (e) { return [{ ...e }, e.cause] }`);
  for (const name of ["now", "later"])
    assert.deepEqual(await caught(name), [{ code: "SLOW", retry: { ms: 5 } }, undefined]);
  assert.deepEqual(await caught("other"), [{}, undefined]);
});

test("a worker that ran out of memory with nobody listening shows in what close gives", async () => {
  const worker = "for (const all = []; ; ) all.push(new Uint8Array(1e6).fill(1))";
  const { promise: stopped, resolve } = withResolvers();
  const sandbox = await runtime.spawn({ limits: { memoryMb: 64 }, host: { stopped: () => stopped }, onLog: resolve });
  await sandbox.run(`new Worker("data:text/javascript,${worker}"); await host.stopped()`);
  assert.equal((await sandbox.close()).reason, "memory");
});
