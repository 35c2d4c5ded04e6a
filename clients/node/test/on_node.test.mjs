// What is particular to sandboxes with `node: true`.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { sharedRuntime, spawnerOf } from "./support.mjs";

const runtime = await sharedRuntime();
const spawn = (t, options) => spawnerOf(runtime)(t, { node: true, ...options });

test("copies of a template share no random number", async (t) => {
  const setup = `const crypto = require("crypto");
    globalThis.draw = () => [crypto.randomUUID(), crypto.randomInt(2 ** 47), crypto.randomBytes(8).toString("hex"), Math.random(), process.pid,
      new (require("node:sqlite").DatabaseSync)(":memory:").prepare("select hex(randomblob(8)) as n").get().n];
    draw()`;
  const template = await runtime.template({ node: true, setup });
  t.after(() => template.close());
  const draws = await Promise.all([1, 2, 3].map(async () => (await spawnerOf(template)(t)).call("draw")));
  assert.equal(new Set(draws.flat()).size, 18);
});

test("a copy has its template's packages, and its own variables and time zone", async (t) => {
  const from = mkdtempSync(join(tmpdir(), "packages-"));
  t.after(() => rmSync(from, { recursive: true }));
  mkdirSync(join(from, "node_modules/shout"), { recursive: true });
  writeFileSync(join(from, "node_modules/shout/index.js"), "exports.shout = (text) => text.toUpperCase()");
  const setup = "require('shout'); process.env.OWN = 'kept'";
  const template = await runtime.template({
    node: true,
    setup,
    cwd: from,
    permissions: { imports: [from] },
    env: { A: "1", TZ: "UTC" },
  });
  t.after(() => template.close());
  const sandbox = await spawnerOf(template)(t, { env: { TZ: "CET" }, permissions: { imports: [] }, files: {} });
  const cell =
    "import { shout } from 'shout'; [shout('a'), require('shout').shout('b'), { ...process.env }, new Date(0).getHours()]";
  assert.deepEqual(await sandbox.eval(cell), ["A", "B", { OWN: "kept", TZ: "CET" }, 1]);
});

test("AsyncLocalStorage works, and leaves each call its own logs and limits", async (t) => {
  const logs = [];
  const sandbox = await spawn(t, { live: true, onLog: (...log) => logs.push(log.slice(0, 2)) });
  await sandbox.load(`const storage = new (require("async_hooks").AsyncLocalStorage)({ defaultValue: "none" });
    const within = (value, spins) => storage.run(value, () => new Promise((resolve) => setTimeout(() => {
      while (spins);
      console.warn(storage.getStore());
      resolve(storage.getStore());
    })));
    const outside = () => storage.getStore()`);
  assert.deepEqual(await Promise.all(["a", "b"].map((value) => sandbox.call("within", value))), ["a", "b"]);
  await assert.rejects(sandbox.run("await within(0, true)", { limits: { cpuMs: 30 } }), {
    reason: "cpu",
    isSandboxClosed: false,
  });
  assert.deepEqual([await sandbox.call("outside"), await sandbox.call("within", "c")], ["none", "c"]);
  assert.deepEqual(logs, [
    ["warn", "a"],
    ["warn", "b"],
    ["warn", "c"],
  ]);
});

test("a cell waits for files, compression and timeouts, and a module that it was stopped in loads again", async (t) => {
  const files = {
    "slow.cjs": "while (!globalThis.go); exports.n = 1",
    "slow.mjs": "while (!globalThis.go); export const n = 2",
  };
  const sandbox = await spawn(t, { files });
  await sandbox.eval(`const fs = require("fs");
    setTimeout(() => require("zlib").gzip("a", (_, packed) => fs.writeFile("out", packed, () => {})), 5);
    setTimeout(() => {}, 1e8).unref(); clearTimeout(setTimeout(() => {}, 1e8)); 0`);
  assert.equal((await sandbox.files.read("out"))[0], 0x1f);
  for (const cell of ["require('./slow.cjs')", "await import('./slow.mjs')"]) {
    await assert.rejects(sandbox.eval(cell, { limits: { cpuMs: 200 } }), { reason: "cpu", isSandboxClosed: false });
  }
  assert.equal(await sandbox.eval("globalThis.go = true; require('./slow.cjs').n + (await import('./slow.mjs')).n"), 3);
});

test("its workers share its files, modules and fetch", async (t) => {
  const worker = `import { readFileSync } from "node:fs"; import { get } from "node:https"; import { text } from "node:stream/consumers";
    import { parentPort } from "node:worker_threads"; import { n } from "supplied";
    const viaHttps = await text(await new Promise((resolve) => get("https://api.example/b", resolve)));
    parentPort.postMessage([readFileSync("in", "utf8"), n, await (await fetch("https://api.example/a")).text(), viaHttps])`;
  const sandbox = await spawn(t, {
    files: { in: "file", "worker.mjs": worker },
    modules: { supplied: "export const n = 1" },
    fetch: (request) => new Response(request.url),
  });
  const source = `return (await require("events").once(new (require("worker_threads").Worker)("./worker.mjs"), "message"))[0]`;
  assert.deepEqual(await sandbox.run(source), ["file", 1, "https://api.example/a", "https://api.example/b"]);
});

test("a socket's events belong to the call that last wrote to it", async (t) => {
  const server = createServer((socket) => socket.on("error", () => {}).pipe(socket)).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close());
  const { port } = server.address();
  const sandbox = await spawn(t, { live: true, permissions: { net: [`127.0.0.1:${port}`] } });
  await sandbox.run(`globalThis.socket = require("net").connect(${port}, "127.0.0.1"); await require("events").once(socket, "connect");
    socket.on("data", () => { throw new Error("heard") })`);
  await assert.rejects(sandbox.run("socket.write('b'); await new Promise(() => {})"), { message: "heard" });
});

test("an uncaught error in a tick, timer or immediate fails its call, and no later one", async (t) => {
  for (const live of [false, true]) {
    const sandbox = await spawn(t, { live });
    for (const later of ["process.nextTick", "setTimeout", "setImmediate", "queueMicrotask"]) {
      const throwing = `await new Promise(() => setTimeout(() => ${later}(() => { throw new Error("late") })))`;
      await assert.rejects(sandbox.run(throwing), { message: "late" }, later);
      assert.equal(await sandbox.run(`await new Promise(${later}); return 1`), 1, later);
    }
  }
});

test("a failed assert quotes its own expression, also on the first line", async (t) => {
  const sandbox = await spawn(t);
  const failure = { name: "AssertionError", message: /falsy value:\n\n {2}assert\(n === 2\)\n$/ };
  const source = "const assert = require('assert'), n = 1; assert(n === 2)";
  await assert.rejects(sandbox.eval(source), failure);
  await assert.rejects(sandbox.run(source), failure);
});

test("process.env crosses, and a cell that ends in a timer gives nothing", async (t) => {
  const sandbox = await spawn(t, { env: { A: "1" } });
  assert.deepEqual(await sandbox.eval("[process.env]"), [{ A: "1" }]);
  assert.equal(
    await sandbox.eval("for (let i = 0; i < 2000; i++) setTimeout(() => {}); setTimeout(() => {})"),
    undefined,
  );
  await sandbox.eval("setTimeout(() => { globalThis.fired = true }, 20).unref().ref()");
  assert.equal(await sandbox.eval("globalThis.fired"), true);
});

test("a function that an earlier call has bound keeps its stores, and works for the call that runs it", async (t) => {
  for (const live of [false, true]) {
    const sandbox = await spawn(t, { live });
    await sandbox.eval(`const { AsyncLocalStorage } = require("async_hooks");
      const storage = new AsyncLocalStorage(), within = storage.run("kept", AsyncLocalStorage.snapshot)`);
    await sandbox.eval("within(() => setTimeout(() => { globalThis.seen = storage.getStore() }, 20))");
    const spinning = sandbox.eval("within(() => { for (;;); })", { limits: { cpuMs: 30 } });
    await assert.rejects(spinning, { reason: "cpu", isSandboxClosed: false });
    assert.deepEqual(await sandbox.eval("[seen, await within(async () => (await 0, storage.getStore()))]"), [
      "kept",
      "kept",
    ]);
  }
});

test("an interrupted call's stream or port does not go on at the cost of later calls", async (t) => {
  const endless = [
    "new (require('stream').Readable)({ read() { rounds++; this.push('x') } }).pipe(require('zlib').createGzip()).resume()",
    "const { port1, port2 } = new MessageChannel(); port1.onmessage = () => port2.postMessage(rounds++); port2.postMessage(0)",
  ];
  for (const [node, live, source] of [false, true].flatMap((live) => [
    [true, live, endless[0]],
    [true, live, endless[1]],
    [false, live, endless[1]],
  ])) {
    const sandbox = await spawn(t, { node, live });
    const cell = `let rounds = 0; ${source}; await new Promise((resolve) => setTimeout(resolve, 1e6))`;
    await assert.rejects(sandbox.eval(cell, { limits: { cpuMs: 60 } }), { reason: "cpu", isSandboxClosed: false });
    await sandbox.eval(
      "for (let last; last !== rounds; await new Promise((resolve) => setTimeout(resolve, 20))) last = rounds",
      { limits: { wallMs: 5000 } },
    );
  }
});

test("writev keeps the order and place of buffers of all sizes", async (t) => {
  const sandbox = await spawn(t, { files: { out: "ab" } });
  const parts = Array.from({ length: 9000 }, (_, i) => Buffer.alloc(i % 4000 === 7 ? 70_000 : i % 50, i));
  const source = `const fs = require("fs"), fd = fs.openSync("out", "r+");
    return [fs.writevSync(fd, parts, 2), fs.writevSync(fd, [parts[0], parts[1], parts[0]])]`;
  const all = Buffer.concat(parts);
  assert.deepEqual(await sandbox.run(source, { globals: { parts } }), [all.length, 1]);
  assert.ok((await sandbox.files.read("out")).equals(Buffer.concat([Buffer.from("\x01b"), all])));
});

test("a console method that is interrupted leaves its level to no later line", async (t) => {
  const levels = [];
  const sandbox = await spawn(t, { onLog: (level) => levels.push(level) });
  const cell = "console.warn('%s', { toString() { for (;;); } })";
  await assert.rejects(sandbox.eval(cell, { limits: { cpuMs: 30 } }), { reason: "cpu" });
  await sandbox.eval("console.log(1)");
  assert.deepEqual(levels, ["log"]);
});

test("a program without a filename is the main module", async () => {
  const { stdout } = await runtime.exec("console.log(require.main === module)", { node: true });
  assert.equal(stdout, "true\n");
});

test("a stack has no frame of the runtime", async (t) => {
  const sandbox = await spawn(t);
  assert.doesNotMatch(await sandbox.eval("new Error().stack"), /bulkhead:|:bulkhead/);
});

test("Buffers cross, and Node.js's other objects are refused by name", async (t) => {
  const sandbox = await spawn(t);
  assert.deepEqual(
    await sandbox.run("return Buffer.concat([given, Buffer.from('b')])", { globals: { given: Buffer.from("a") } }),
    Buffer.from("ab"),
  );
  await assert.rejects(sandbox.run("return { a: new Blob([]) }"), { name: "DataCloneError", message: /Blob/ });
});

test("exec runs a program, with host functions and modules", async () => {
  const source =
    "import { n } from 'supplied'; import os from 'node:os'; console.log(host.twice(n), os.type()); process.exitCode = 4";
  const { stdout, exitCode } = await runtime.exec(source, {
    node: true,
    host: { twice: (n) => n * 2 },
    modules: { supplied: "exports.n = 2" },
  });
  assert.deepEqual([stdout, exitCode], ["4 Linux\n", 4]);
});

test("a database among its files is locked against a second writer", async (t) => {
  const sandbox = await spawn(t, { files: {} });
  const outcome = await sandbox.eval(`const { DatabaseSync } = require("node:sqlite");
    const [first, second] = [new DatabaseSync("data.db"), new DatabaseSync("data.db")];
    first.exec("create table t (x); begin immediate; insert into t values (7)");
    let refusal;
    try { second.exec("insert into t values (8)"); } catch ({ message }) { refusal = message; }
    first.exec("commit");
    [refusal, second.prepare("select sum(x) as sum from t").get().sum]`);
  assert.deepEqual(outcome, ["database is locked", 7]);
});
