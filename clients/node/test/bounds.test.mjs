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

test("fewer host calls run at once while a function's answers are large", async (t) => {
  const count = { now: 0, most: 0 };
  async function get(size) {
    count.most = Math.max(count.most, ++count.now);
    // Time in which too many would come.
    await sleep(50);
    count.now--;
    return new Uint8Array(size);
  }
  const sandbox = await spawn(t, { host: { get } });
  const ask = (length, size) =>
    `await Promise.all(Array.from({ length: ${length} }, () => host.get(${size}).then(() => 0)))`;
  await sandbox.run(`${ask(1, 1e7)}; ${ask(16, 1e7)}`);
  assert.ok(count.most <= 7, `${count.most} at once`);
  await sandbox.run(`${ask(8, 1)}; ${ask(64, 1)}`);
  assert.ok(count.most > 7);
});

const PAIRS = "const p=[];for(let i=0;i<1e6;i++)p.push([i,i]);";
const flattened = {
  result: [`${PAIRS}return p.flat()`, 2e6, 999_999],
  field: [`${PAIRS}return { rows: p.flat() }`, 2e6, 999_999],
  argument: ["await host.keep({ rows: Array.from({ length: 1e6 }, (_, i) => [i, i]).flat() })", 2e6, 999_999],
  "pairs in chunks": [
    "return Array.from({ length: 1000 }, (_, i) => Array.from({ length: 500 }, (_, j) => [i, j])).flat()",
    5e5,
    [999, 499],
  ],
};
for (const [name, [code, length, last]] of Object.entries(flattened)) {
  test(`a large array from flat() crosses under the default limits: ${name}`, async (t) => {
    const kept = [];
    const sandbox = await spawn(t, { host: { keep: async (it) => kept.push(it) } });
    const value = (await sandbox.run(code)) ?? kept[0];
    const rows = value.rows ?? value;
    assert.deepEqual([rows.length, rows.at(-1)], [length, last]);
  });
}

test("such an array keeps its identity, its holes and its fields", async (t) => {
  const sandbox = await spawn(t);
  await sandbox.load("const make = () => Array.from({ length: 3e5 }, (_, i) => [i]).flat()");
  const near = await sandbox.run("const a = make(), o = { a }; return [a, a, o, o]");
  assert.ok(near[0] === near[1] && near[2] === near[3] && near[2].a === near[0]);
  const far = await sandbox.run("const a = make(), o = { a, m: new Map([[1, a]]) }; return (o.o = o)");
  assert.ok(far.a === far.m.get(1) && far.o === far);
  const [holed, named] = await sandbox.run(
    "const a = make(); delete a[7]; return [a, Object.assign(make(), { x: 1 })]",
  );
  assert.deepEqual([7 in holed, holed[8], named.x], [false, 8, 1]);
  const counted = await sandbox.run("let n = 0; return { a: make(), get n() { return ++n } }");
  assert.equal(counted.n, 1);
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
  // On a busy machine it may spin for as long as it works, which is excused, so that it uses twice its limit.
  await assert.rejects(sandbox.run(busy), (error) => error.reason === "cpu" && error.usage.cpuMs < 1000);
});

test("a call is not blamed for a busy host's short pauses, and gets no endless time by them", async (t) => {
  const pause = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
  const ping = () => void setImmediate(pause);
  const ask = "host.ping(); await new Promise((r) => setTimeout(r, 5))";
  const sandbox = await spawn(t, { host: { ping }, limits: { wallMs: 500 } });
  assert.equal(await sandbox.run(`for (let i = 0; i < 15; i++) { ${ask} } return 1`), 1);
  await assert.rejects(sandbox.run(`for (;;) { ${ask} }`), { reason: "timeout" });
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
