import assert from "node:assert/strict";
import { test } from "node:test";
import { callSignal } from "bulkhead";
import { sharedRuntime, spawnerOf, withResolvers } from "./support.mjs";

const runtime = await sharedRuntime();
const spawn = spawnerOf(runtime);

const CELLS = [
  ["1 + 1", 2],
  ["", undefined],
  ["// nothing", undefined],
  ["const a = 1", undefined],
  ["const a = 2; let b = a * 2; var c = b + 1; [a, b, c]", [2, 4, 5]],
  ["let b; b", undefined],
  ["const { x, y: [z = 3], ...rest } = { x: 1, y: [], w: 2 }\n;({ x, z, rest })", { x: 1, z: 3, rest: { w: 2 } }],
  ["{ a: 1, b: 2 }", { a: 1, b: 2 }],
  ["twice(a)\nfunction twice(n) { return 2 * n }", 4],
  ["function twice(n) { return 3 * n } twice(a)", 6],
  ["class Point { x = 1 }\nnew Point().x", 1],
  ["class Point { x = 2 }\nnew Point().x", 2],
  ["return 5", 5],
  ["if (a > 1) { 'large' } else 'small'", "large"],
  ["try { JSON.parse('{') } catch (error) { error.name }", "SyntaxError"],
  ["switch (a) { case 2: 'two'; case 3: { 'few'; break } default: 'many' }", "few"],
  ["switch (a) { case 1: 'one'; break; default: 'many' }", "many"],
  ["for (var i = 0; i < 3; i++); i", 3],
  ["await Promise.resolve(7)", 7],
  ["Promise.resolve(8)", 8],
  [
    "import path, { basename as base } from 'node:path'\nimport * as util from 'util'\nbase(path.join('a', util.format('%d', 1)))",
    "1",
  ],
  ["base('/x/y')", "y"],
  ["const fs = require('fs'); typeof fs.readFileSync", "function"],
  ["const crypto = require('path'); crypto.sep", "/"],
  ["const name = 'n', location = 'l', status = 's'; name + location + status", "nls"],
  ["export const shown = 1; export default function go() { return shown }\ngo()", 1],
  ["interface Row { id: number }\ntype Rows = Row[]\nconst rows: Rows = [{ id: 1 }] as Rows; rows[0]!.id", 1],
  ["enum Color { Red, Green }\nColor.Green", 1],
  ["Color[0]", "Red"],
  ["const first = <T,>(list: T[]): T => list[0]; first<number>([4])", 4],
  ["new Map<string, number>([['a', 1]]).size", 1],
  [
    "import type { Stats } from 'node:fs'; import { type Dirent, existsSync } from 'node:fs'; typeof existsSync",
    "function",
  ],
  ["import.meta.url.startsWith('file:///')", true],
  ["\ufeff#!/usr/bin/env node\r\nconst crlf = 1\r\ncrlf // done", 1],
  ["const undone = 1\nconst list = [1, 2]\nlist.length", 2],
  ["'use strict'; const strict = 1; strict", 1],
  ["module.exports = { one: 1 }; module.exports.one", 1],
  ["if (require.main === module) globalThis.isMain = true; isMain", true],
];

test("a cell gives its last expression, and its declarations stay", async (t) => {
  const sandbox = await spawn(t);
  for (const [cell, value] of CELLS) assert.deepEqual(await sandbox.eval(cell).catch(String), value, cell);
  assert.equal(await sandbox.call("twice", 1), 3);
  assert.equal(sandbox.evalSync("given + a", { globals: { given: 1 } }), 3);
});

test("errors point at the cell's own lines", async (t) => {
  const sandbox = await spawn(t);
  const filename = "cell.ts";
  await assert.rejects(sandbox.eval("const a = 1;\nconst b = a.x.y;", { filename }), {
    name: "TypeError",
    stack: /cell\.ts:2:15/,
  });
  await assert.rejects(sandbox.eval("type A = 1;\nfunction f(a: A) {\n  throw new Error('x') }\nf(1)", { filename }), {
    stack: /f \(cell\.ts:3:9\)/,
  });
  await assert.rejects(sandbox.eval("1;\nlet x = ;", { filename }), {
    name: "SyntaxError",
    stack: /cell\.ts:2:9/,
    isSandboxClosed: false,
  });
  await assert.rejects(sandbox.eval("import { nope } from 'node:path'"), /nope/);
  assert.equal(await sandbox.eval("a"), 1);
});

test("a cell waits for what it has started, but not for intervals", async (t) => {
  const logs = [];
  const sandbox = await spawn(t, {
    onLog: (_, text) => logs.push(text),
    host: { get: async () => "got" },
    files: { "a.txt": "read" },
  });
  const cells = [
    "async function main() { await new Promise((r) => setTimeout(r, 5)); console.log(await host.get()) }\nmain();\nlet after",
    "void (async () => { await null; setTimeout(() => console.log('timer'), 5) })(); 1",
    "require('fs').readFile('a.txt', 'utf8', (_, text) => console.log(text)); 1",
    "setInterval(() => {}, 1); setImmediate(() => console.log('immediate')); 1",
  ];
  for (const [i, cell] of cells.entries()) {
    await sandbox.eval(cell);
    assert.equal(logs.length, i + 1, cell);
  }
  assert.deepEqual(logs, ["got", "timer", "read", "immediate"]);
  await assert.rejects(sandbox.eval("(async () => { await host.get(); throw new Error('late') })(); 1"), /late/);
});

const RUNAWAYS = [
  ["for (;;);", { cpuMs: 20 }, "cpu"],
  ["for (;;) try { for (;;); } catch {} finally { for (;;); }", { cpuMs: 20 }, "cpu"],
  ["for (;;) await null", { cpuMs: 20 }, "cpu"],
  ["(function again() { process.nextTick(again) })()", { cpuMs: 20 }, "cpu"],
  ["/(a+)+$/.test('a'.repeat(50) + 'b')", { blockMs: 20 }, "blocked"],
  ["for (;;);", { wallMs: 20 }, "timeout"],
  [
    "await new Promise((resolve) => setTimeout(() => resolve(globalThis.kept = 'lost'), 1e6))",
    { wallMs: 20 },
    "timeout",
  ],
  ["Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)", { wallMs: 20 }, "timeout"],
  ["for (;;) host.now()", { wallMs: 20 }, "timeout"],
  ["for (;;) await host.later()", { cpuMs: 20 }, "cpu"],
  ["await host.never()", { wallMs: 20 }, "timeout"],
  ["for (;;) console.log('line')", { outputBytes: 1000 }, "output"],
  ["console.log('x'.repeat(2e7))", { outputBytes: 1000 }, "output"],
];

for (const live of [false, true]) {
  test(`a runaway cell fails alone${live ? " in a live sandbox" : ""}`, async (t) => {
    const sandbox = await spawn(t, {
      live,
      limits: { memoryMb: 256 },
      host: { now() {}, async later() {}, never: () => new Promise(() => {}) },
    });
    await sandbox.eval("let kept = 'kept'");
    for (const [cell, limits, reason] of RUNAWAYS) {
      await assert.rejects(sandbox.eval(cell, { limits }), { reason, isSandboxClosed: false }, cell);
      assert.equal(await sandbox.eval("kept"), "kept", cell);
    }
    const error = await sandbox
      .eval("console.log('so far');\nfunction spin() { for (;;); }\nspin()", {
        filename: "c.js",
        limits: { cpuMs: 100 },
      })
      .catch((it) => it);
    assert.match(error.stack, /limits\.cpuMs[\s\S]*spin \(c\.js:2:/);
    assert.deepEqual(error.logs, [{ level: "log", text: "so far" }]);
  });
}

test("an abort cancels a cell's timers and host calls", async (t) => {
  const asked = withResolvers();
  const sandbox = await spawn(t, { host: { wait: () => new Promise(() => asked.resolve(callSignal())) } });
  const abort = new AbortController();
  const cell = sandbox.eval("let ticks = 0; setInterval(() => ticks++, 1); await host.wait()", {
    signal: abort.signal,
  });
  const signal = await asked.promise;
  assert.equal(signal.aborted, false);
  abort.abort("enough");
  await assert.rejects(cell, { reason: "terminated", cause: "enough", isSandboxClosed: false });
  assert.equal(signal.aborted, true);
  assert.equal(
    await sandbox.eval("const before = ticks; await new Promise((r) => setTimeout(r, 10)); ticks - before"),
    0,
  );
});

test("what cannot be interrupted is closed", async (t) => {
  const bomb = (await spawn(t, { limits: { memoryMb: 32 } })).eval(
    "for (const all = []; ; ) all.push(new Uint8Array(1e6).fill(1))",
  );
  await assert.rejects(bomb, { reason: "memory", isSandboxClosed: true });
  const builtIn =
    "new Array(2 ** 32 - 1).lastIndexOf(1); for (;;) Array.prototype.includes.call({ length: 2 ** 53 - 1 }, 1)";
  const sandbox = await spawn(t);
  const error = await sandbox.eval(builtIn, { limits: { cpuMs: 20 } }).catch((it) => it);
  assert.equal(error.reason, "cpu");
  assert.equal(error.isSandboxClosed, sandbox.closed);
  await assert.rejects((await spawn(t)).run("for (;;);", { limits: { cpuMs: 20 } }), {
    reason: "cpu",
    isSandboxClosed: true,
  });
});
