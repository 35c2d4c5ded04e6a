// What a script can make its host hold, and what a script is not blamed for.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { start } from "bulkhead";
import { inNewProcess, sharedRuntime, until, withResolvers } from "./support.mjs";

const runtime = await sharedRuntime();

async function spawn(t, options) {
  const sandbox = await runtime.spawn(options);
  t.after(() => sandbox.close());
  return sandbox;
}

const NEVER_READ =
  "await new Promise(setImmediate); console.log('deaf'); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)";

test("host calls wait while the arguments of those in flight are large as built", async (t) => {
  const count = { now: 0, most: 0 };
  async function save(rows) {
    count.most = Math.max(count.most, ++count.now);
    // Time in which too many would come.
    await sleep(200);
    count.now--;
    return rows.length;
  }
  const sandbox = await spawn(t, { host: { save } });
  const code = `const rows = Array.from({ length: 80000 }, () => new Map());
    return Promise.all(Array.from({ length: 16 }, () => host.save(rows)))`;
  assert.deepEqual(await sandbox.run(code), Array(16).fill(80000));
  assert.ok(count.most <= 5, `${count.most} at once`);
});

test("a script that reads 64 large answers gets them all", async (t) => {
  const [large, all] = [new Uint8Array(1e7), withResolvers()];
  let asked = 0;
  async function get() {
    if (++asked === 64) all.resolve(large);
    return all.promise;
  }
  const sandbox = await spawn(t, { host: { get } });
  const code = "return Promise.all(Array.from({ length: 64 }, () => host.get().then((it) => it.length)))";
  assert.deepEqual(await sandbox.run(code), Array(64).fill(1e7));
});

const unread = {
  "one value": "host: { get: async () => (await deaf, large) }",
  "fresh values": "host: { get: async () => large.slice() }",
  "bodies of fetch": `fetch: async () => { await deaf; let left = 100;
    return new Response(new ReadableStream({ pull: (sink) => left-- ? sink.enqueue(large.slice(0, 1e5)) : sink.close() })) }`,
};
for (const [name, options] of Object.entries(unread)) {
  test(`answers that are never read do not fill the host: ${name}`, async () => {
    const script = `for (let i = 0; i < 64; i++) host.get ? host.get() : fetch("http://a.invalid"); ${NEVER_READ}`;
    const growth = await inNewProcess(`let onLog; const deaf = new Promise((resolve) => (onLog = resolve));
      const large = new Uint8Array(1e7).fill(1), before = process.resourceUsage().maxRSS;
      const sandbox = await (await bulkhead.start()).spawn({ limits: { wallMs: 1500, memoryMb: 1000 }, onLog, ${options} });
      await sandbox.run(${JSON.stringify(script)}).catch(() => {});
      console.log((process.resourceUsage().maxRSS - before) >> 10)`);
    assert.ok(Number(growth) < 300, `it grew by ${growth} MB`);
  });
}

test("late answers that find no room are dropped, and their promises reject", async (t) => {
  const late = withResolvers();
  const sandbox = await spawn(t, { host: { get: () => late.promise } });
  const ask = "Array.from({ length: 20 }, () => host.get().then((it) => it.length, (error) => error.name))";
  await assert.rejects(sandbox.run(`globalThis.all = ${ask}; throw 1`));
  late.resolve(new Uint8Array(1e7));
  await sandbox.usage();
  assert.deepEqual(new Set(await sandbox.run("return Promise.all(all)")), new Set([1e7, "AbortError"]));
});

function work() {
  for (const end = performance.now() + 0.08; performance.now() < end; );
}

test("waiting for the host is no CPU time, and buys none", async (t) => {
  const limits = { cpuMs: 200, blockMs: 200 };
  await (await spawn(t, { host: { work }, limits })).run("for (let i = 0; i < 4000; i++) host.work()");
  const sandbox = await spawn(t, { host: { work: async () => work() }, limits });
  const busy =
    "for (;;) { const done = host.work(), end = performance.now() + 0.1; while (performance.now() < end); await done }";
  await assert.rejects(sandbox.run(busy), (error) => error.reason === "cpu" && error.usage.cpuMs < 400);
});

// Each suspension is longer than the limit.
test("a call is not blamed for the times that its host was suspended", async () => {
  const output = await inNewProcess(`
    const suspend = () => require("child_process").spawn("sh", ["-c", "kill -STOP $PPID; sleep 1.2; kill -CONT $PPID"]);
    const wait = () => new Promise((resolve) => setImmediate(() => suspend().on("exit", resolve)));
    const sandbox = await (await bulkhead.start()).spawn({ limits: { wallMs: 1000 }, host: { wait } });
    console.log(await sandbox.run("await host.wait(); await host.wait(); return 1").catch((error) => error.reason))`);
  assert.equal(output, "1\n");
});

test("nothing waits for ever for a supervisor that is stopped", async () => {
  const reasonOf = (promise) =>
    promise.then(
      (it) => it.reason,
      (error) => error.reason,
    );
  const operations = {
    timeout: (_, sandbox) => sandbox.run("for (;;);", { limits: { wallMs: 50 } }),
    terminated: (_, sandbox) => sandbox.run("for (;;);", { signal: AbortSignal.timeout(50) }),
    completed: (_, sandbox) => sandbox.close(),
    crashed: (own) => own.exec(""),
    "crashed too": (own) => own.spawn(),
    closed: (own) => own.close().then(() => ({ reason: "closed" })),
    "timeout while blocking": async (_, sandbox) => sandbox.runSync("for (;;);", { limits: { wallMs: 50 } }),
  };
  const isGone = (pid) => {
    try {
      return !process.kill(pid, 0);
    } catch {
      return true;
    }
  };
  const check = async ([expected, operate]) => {
    const own = await start();
    const sandbox = await own.spawn();
    process.kill(own.pid, "SIGSTOP");
    assert.equal(await reasonOf(operate(own, sandbox)), expected.split(" ")[0]);
    await own.close();
    await until(() => isGone(own.pid));
  };
  await Promise.all(Object.entries(operations).map(check));
});
