// A call that fits, and keeps nothing, fits every time.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { sharedRuntime } from "./support.mjs";

const runtime = await sharedRuntime();

const rows = (length) =>
  Array.from({ length }, (_, id) => ({ id, name: `user${id}`, tags: ["a", "b"], third: id / 3 }));

async function repeat(times, limits, source, argument, expected) {
  const sandbox = await runtime.spawn({ limits });
  await sandbox.load(`const work = ${source}`);
  for (let i = 0; i < times; i++) assert.equal(await sandbox.call("work", argument), expected);
  await sandbox.close();
}

test("JSON.parse, which no interrupt reaches", async () => {
  await repeat(16, {}, "(text) => JSON.parse(text).length", JSON.stringify(rows(230_000)), 230_000);
  await repeat(16, { memoryMb: 40 }, "(text) => JSON.parse(text).length", JSON.stringify(rows(70_000)), 70_000);
});

const stringify = `(count) => {
  for (let i = 0; i < 3; i++) new Array(5e5).fill(i);
  return JSON.stringify(Array(count).fill("x".repeat(99_997))).length;
}`;

test("JSON.stringify, whose buffer lies outside the heap", async () => {
  await repeat(16, { memoryMb: 64 }, stringify, 200, 20_000_001);
});

test("the supervisor may be late to look", async () => {
  const sandbox = await runtime.spawn({ limits: { memoryMb: 64, wallMs: 60_000 } });
  await sandbox.load(`const work = ${stringify}`);
  for (let i = 0; i < 8; i++) {
    process.kill(runtime.pid, "SIGSTOP");
    // The sleep is the delay that is tested.
    const resumed = sleep(10 * i).then(() => process.kill(runtime.pid, "SIGCONT"));
    assert.equal((await Promise.all([sandbox.call("work", 200), resumed]))[0], 20_000_001);
  }
  await sandbox.close();
});

test("a call that does not fit is stopped inside the built-in", async () => {
  const sandbox = await runtime.spawn({ limits: { memoryMb: 32 } });
  await assert.rejects(sandbox.run('JSON.parse("[" + "[{}],".repeat(2e6) + "0]")'), { reason: "memory" });
});
