// A short form of `./dev bench soak-calls`.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { mixedCalls } from "./mixed_calls.mjs";
import { sharedRuntime } from "./support.mjs";

const runtime = await sharedRuntime();
setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

async function heldByHost() {
  // Finalizers run between collections.
  for (let i = 0; i < 3; i++) await sleep(1, collect());
  return process.memoryUsage().heapUsed;
}

test("mixed calls leave nothing behind in the host", async () => {
  const makeCalls = await mixedCalls(runtime);
  await makeCalls(5000);
  const before = await heldByHost();
  await makeCalls(20_000);
  const growth = (await heldByHost()) - before;
  assert.ok(growth < 1.5e6, `it grew by ${growth} bytes`);
  assert.equal(runtime.stats().openCalls, 0);
});
