// What a script finds in a sandbox, and when its calls end.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { sharedRuntime, until } from "./support.mjs";

const runtime = await sharedRuntime();

async function spawn(t, options) {
  const sandbox = await runtime.spawn(options);
  t.after(() => sandbox.close());
  return sandbox;
}

const workerOf = (code, options = "{}") =>
  `new Worker(URL.createObjectURL(new Blob([${JSON.stringify(code)}])), ${options})`;

test("call finds declarations, exports and methods, and the latest load wins", async (t) => {
  const sandbox = await spawn(t);
  await sandbox.load("const double = (n) => 2 * n; let base = 1; var plugin = { n: 5, get() { return this.n } }");
  assert.equal(await sandbox.call("double", 4), 8);
  assert.equal(await sandbox.call("plugin.get"), 5);
  assert.equal(await sandbox.run("return double(base)"), 2);
  await sandbox.load("export const pick = () => 'module'; export default async () => await 'default'");
  assert.deepEqual([await sandbox.call("pick"), await sandbox.call("default")], ["module", "default"]);
  await sandbox.load("function pick() { return 'script' }");
  assert.equal(await sandbox.call("pick"), "script");
  for (const word of ["first", "second"]) {
    await sandbox.load(
      `const path = require("path"); exports.word = "${word}"; exports.pick = () => exports.word + path.sep`,
    );
    assert.equal(await sandbox.call("pick"), `${word}/`);
  }
  await sandbox.load("var Lib = ((module) => { module.exports = { one: () => 1 }; return module.exports })({})");
  assert.equal(await sandbox.call("Lib.one"), 1);
  await sandbox.load("export function typed(n: number): number { return n + 1 }", { filename: "plugin.ts" });
  assert.equal(await sandbox.call("typed", 1), 2);
  await sandbox.load("\ufeff#!/usr/bin/env node\r\nfunction saved() { return typeof module }\r\n");
  assert.equal(await sandbox.call("saved"), "undefined");
  for (const name of ["absent", "base", "plugin.absent.deeper", "class", "a b", ""]) {
    await assert.rejects(sandbox.call(name), { reason: "error", name: "TypeError", message: /is not a function/ });
  }
});

test("errors are at the script's own lines and columns", async (t) => {
  const sandbox = await spawn(t);
  await assert.rejects(sandbox.run("null.a", { filename: "a.js" }), { name: "TypeError", stack: /a\.js:1:6/ });
  await assert.rejects(sandbox.run("1;\n  if (", { filename: "b.js" }), {
    name: "SyntaxError",
    message: /end of input/,
  });
  await assert.rejects(sandbox.load("\nlet let;", { filename: "c.js" }), { name: "SyntaxError", stack: /c\.js:2:5/ });
  await assert.rejects(sandbox.run("const n: number = 1;\nthrow new RangeError(String(n))", { filename: "d.ts" }), {
    stack: /d\.ts:2:7/,
  });
  await assert.rejects(sandbox.run("throw 'text'"), { reason: "error", message: "text" });
  await assert.rejects(sandbox.run("throw { code: 7 }"), { message: "{ code: 7 }" });
  await assert.rejects(sandbox.run("throw null"), { message: "null" });
  await assert.rejects(sandbox.run("throw { get message() { throw 1 } }"), { message: /cannot be described/ });
  await assert.rejects(sandbox.run("throw new Error('x'.repeat(1e7))"), (error) => error.message.length < 10_000);
  await assert.rejects(sandbox.run("(function f() { f() })()"), { name: "RangeError" });
  assert.equal(await sandbox.run("return 1 // a last comment"), 1);
});

test("an uncaught error fails the call that is running, and no later one", async (t) => {
  const sandbox = await spawn(t);
  const late =
    "setTimeout(() => { throw new Error('timer') }); await new Promise((r) => (globalThis.finish = r)); return 1";
  await assert.rejects(sandbox.run(late), { reason: "error", message: "timer" });
  assert.equal(await sandbox.run("finish(); await new Promise((r) => setTimeout(r, 2)); return 2"), 2);
  await assert.rejects(sandbox.run("Promise.reject(new Error('lost')); return 3"), { message: "lost" });
  await assert.rejects(sandbox.run("await new Promise(() => {})"), { reason: "error", message: /never settle/ });
  assert.equal(await sandbox.run("return 4"), 4);
});

function isHalted(pid) {
  try {
    return /^State:\tT/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch {
    return false;
  }
}

test("between calls no timer fires and no worker runs", async (t) => {
  const sandbox = await spawn(t);
  await sandbox.run(`
    globalThis.ticks = 0;
    setInterval(() => ticks++, 1);
    globalThis.count = new Int32Array(new SharedArrayBuffer(4));
    const worker = ${workerOf("onmessage = ({ data }) => { postMessage(0); for (;;) Atomics.add(data, 0, 1) }")};
    worker.postMessage(count);
    await new Promise((resolve) => (worker.onmessage = resolve));`);
  const ticks = await sandbox.run("return ticks");
  const children = readFileSync(`/proc/${runtime.pid}/task/${runtime.pid}/children`, "utf8").trim().split(" ");
  await until(() => children.some(isHalted));
  const before = await sandbox.usage();
  // Time in which they would run.
  await sleep(100);
  assert.ok((await sandbox.usage()).cpuMs - before.cpuMs < 5);
  // The one that is due runs before the call.
  assert.equal(await sandbox.run("return ticks"), ticks + 1);
  const both = "const from = count[0]; while (count[0] === from) await new Promise((r) => setTimeout(r, 2))";
  assert.ok((await sandbox.run(`await new Promise((r) => setTimeout(r, 2)); ${both}; return ticks`)) > ticks);
});

test("a call's limits cover its workers, and their lines are its logs", async (t) => {
  const logs = [];
  const sandbox = await spawn(t, { onLog: (...log) => logs.push(log) });
  await sandbox.run(`await ${workerOf("console.log('out'); console.error('err')")}.closed`);
  assert.deepEqual(logs, [
    ["log", "out"],
    ["error", "err"],
  ]);
  const idle = workerOf("onmessage = () => {}");
  await assert.rejects(sandbox.run(`await new Promise((r) => (${idle}.onmessage = r))`), { message: /never settle/ });
  await assert.rejects(sandbox.run(`await ${workerOf("throw new TypeError('inner')")}.closed`), { message: "inner" });
  await assert.rejects(sandbox.run(`await ${workerOf("for (;;);")}.closed`, { limits: { cpuMs: 30 } }), {
    reason: "cpu",
    message: /limits\.cpuMs/,
  });
});

test("times count for each call, and not for the sandbox's life", async (t) => {
  const sandbox = await spawn(t, { limits: { cpuMs: 200 } });
  // Each takes a small part of the limit.
  while ((await sandbox.usage()).cpuMs < 250) await sandbox.run("for (let i = 0; i < 2e5; i++) globalThis.x = i");
  await assert.rejects(sandbox.run("for (;;);"), { reason: "cpu" });
});

test("a stop has the script's stack", async (t) => {
  // A process that gets no core in time is killed without one.
  await until(async () => {
    const sandbox = await spawn(t, { limits: { cpuMs: 20 } });
    const error = await sandbox.run("function spin() { for (;;); }\nspin()", { filename: "spin.js" }).catch((it) => it);
    return /spin \(spin\.js:1:/.test(error.stack);
  });
});

test("a call waits for the host calls and writes that it started", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "sandbox-"));
  let saved = false;
  const save = async () => {
    saved = await sleep(20, true);
  };
  const sandbox = await spawn(t, { host: { save }, cwd: folder, permissions: { write: ["."] } });
  await sandbox.run("host.save(); require('fs').writeFile('out', 'x'.repeat(3e6), () => {})");
  assert.ok(saved);
  assert.equal(readFileSync(join(folder, "out")).length, 3e6);
});

test("supplied modules import each other, in either format", async (t) => {
  const modules = {
    "lib/main.js":
      "import { two } from './two.js'; import one from '../one.json' with { type: 'json' }; export default one + two",
    "lib/two.js": "exports.two = require('./half.ts').half * 4",
    "lib/half.ts": "export const half: number = 0.5",
    "./one.json": "1",
  };
  const sandbox = await spawn(t, { modules });
  assert.equal(await sandbox.run("return (await import('lib/main.js')).default"), 3);
  assert.equal(await sandbox.run("return require('./lib/two').two + require('path').sep"), "2/");
  await assert.rejects(sandbox.run("await import('absent')"), { message: /Cannot find module 'absent'/ });
});

test("files are imported only where that is granted", async (t) => {
  const cwd = mkdtempSync(join(tmpdir(), "sandbox-"));
  writeFileSync(join(cwd, "file.mjs"), "export default 7");
  const body = "return (await import('./file.mjs')).default";
  await assert.rejects((await spawn(t, { cwd })).run(body), { name: "NotAllowedError" });
  await assert.rejects((await spawn(t, { cwd })).run(body, { filename: join(cwd, "file.mjs") }), {
    name: "NotAllowedError",
  });
  assert.equal(await (await spawn(t, { cwd, permissions: { imports: ["."] } })).run(body), 7);
});

test("what only a context could revive does not leave it", async (t) => {
  const sandbox = await spawn(t);
  const wasm = "new WebAssembly.Module(new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0]))";
  for (const value of ["new Blob([])", "new SharedArrayBuffer(1)", "new MessageChannel().port1", wasm]) {
    await assert.rejects(sandbox.run(`return [${value}]`), { name: "DataCloneError" });
  }
  await assert.rejects(sandbox.run("return Array(1e6).fill('x'.repeat(1e6))"), { message: /limits\.valueBytes/ });
  assert.equal(await sandbox.run("return 1"), 1);
});

test("loading and running again and again takes no more memory", async (t) => {
  const sandbox = await spawn(t, { limits: { memoryMb: 32 } });
  const padding = `// ${"x".repeat(50_000)}`;
  for (let i = 0; i < 1000; i++) {
    sandbox.loadSync(`const table = Array(1e4).fill(1.5); export const get = () => table.length + ${i}`);
    assert.equal(sandbox.runSync(`return ${i} ${padding}`, { filename: `job-${i}.js` }), i);
  }
  assert.equal(await sandbox.call("get"), 10_999);
});

test("an aborted fetch does not hold up its call, and its late answer harms no other", async (t) => {
  const answers = [];
  const sandbox = await spawn(t, {
    fetch: () => new Promise((resolve) => answers.push(resolve)),
    limits: { hostCalls: 2 },
  });
  const body = `const get = () => fetch("http://a.example/", { signal: AbortSignal.timeout(5) }).catch((error) => error.name);
    return Promise.all([get(), get(), get()])`;
  for (let round = 0; round < 3; round++) {
    assert.deepEqual(await sandbox.run(body), Array(3).fill("TimeoutError"));
    for (const answer of answers.splice(0)) answer(new Response("late"));
  }
});

test("the arguments of host calls in flight are bounded in bytes", async (t) => {
  const count = { now: 0, most: 0 };
  const keep = async () => {
    count.most = Math.max(count.most, ++count.now);
    await until(() => count.most >= 2);
    // Time in which a third would come.
    await sleep(2);
    count.now--;
  };
  const sandbox = await spawn(t, { host: { keep }, limits: { valueBytes: 100_000 } });
  await sandbox.run("const data = new Uint8Array(60_000); for (let i = 0; i < 20; i++) host.keep(data)");
  assert.deepEqual(count, { now: 0, most: 2 });
});

test("a host that is busy gets no sandbox stopped", async (t) => {
  const sandbox = await spawn(t, { host: { one: () => 1 }, limits: { wallMs: 400, cpuMs: 400 } });
  const globals = { text: "x".repeat(3e5) };
  const worker = `const worker = ${workerOf("for (;;);")}; return 1`;
  for (const [body, options] of [["return text.length / 3e5", { globals }], ["return host.one()"], [worker]]) {
    const result = sandbox.run(body, options);
    // Longer than the limits.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);
    assert.equal(await result, 1);
  }
  assert.equal(await sandbox.run("return 2"), 2);
});

test("past the limit, host calls keep their order, and a plain answer stays synchronous", async (t) => {
  const seen = [];
  const count = { now: 0, most: 0 };
  async function write(item) {
    seen.push(item);
    count.most = Math.max(count.most, ++count.now);
    await until(() => count.most >= 2);
    // Time in which a third would come.
    await sleep(1);
    count.now--;
  }
  const sandbox = await spawn(t, {
    host: { write, maybe: (item) => (item ? write(item) : "plain") },
    limits: { hostCalls: 2 },
  });
  const body =
    "for (const n of [1, 2, 3, 4]) host.write(n); for (const n of [5, 6, 7]) host.maybe(n); return [host.maybe()]";
  assert.deepEqual(await sandbox.run(body), ["plain"]);
  assert.deepEqual(seen, [1, 2, 3, 4, 5, 6, 7]);
  assert.equal(count.most, 2);
});
