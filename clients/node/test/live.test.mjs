import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { callSignal, start } from "bulkhead";
import { sharedRuntime, spawnerOf, until, withResolvers } from "./support.mjs";

const runtime = await sharedRuntime();
const spawn = spawnerOf(runtime);
const live = (t, options) => spawn(t, { live: true, ...options });

test("timers, logs and host calls go on between calls, and an idle sandbox uses no CPU", async (t) => {
  const seen = [];
  const sandbox = await live(t, {
    host: { tick: (n) => void seen.push(n) },
    onLog: (level, text) => seen.push(`${level} ${text}`),
  });
  await sandbox.load(`let n = 0; const id = setInterval(() => {
    host.tick(++n);
    if (n === 2) { clearInterval(id); throw new Error("late") } }, 2)`);
  await until(() => seen.length === 3);
  assert.match(seen.join(), /^1,2,error .*late/s);
  await until(async () => {
    const { cpuMs } = await sandbox.usage();
    // Time in which it would poll.
    await sleep(50);
    return (await sandbox.usage()).cpuMs === cpuMs;
  });
});

test("calls overlap, each with its own logs, limits and async context", async (t) => {
  const storage = new AsyncLocalStorage();
  const all = withResolvers();
  let arrived = 0;
  async function meet() {
    if (++arrived === 100) all.resolve();
    await all.promise;
    return storage.getStore();
  }
  const sandbox = await live(t, { host: { meet } });
  await sandbox.load(
    `async function work(n) { console.log("before", n); const own = await host.meet(); console.log("after", own); throw own }`,
  );
  const errors = await Promise.all(
    Array.from({ length: 100 }, (_, n) => storage.run(n, () => sandbox.call("work", n).catch((it) => it))),
  );
  for (const [n, { thrown, logs }] of errors.entries()) {
    assert.deepEqual([thrown, logs.map(({ text }) => text)], [n, [`before ${n}`, `after ${n}`]]);
  }
});

test("a runaway call fails alone", async (t) => {
  const sandbox = await live(t);
  await sandbox.load(`let open; const wait = () => new Promise((resolve) => { open = resolve }), release = (it) => open(it);
    const spin = async () => { await null; for (;;); }, hang = () => new Promise(() => {})`);
  const waiting = sandbox.call("wait");
  const failures = [
    [sandbox.callWith({ limits: { cpuMs: 20 } }, "spin"), "cpu"],
    [sandbox.callWith({ limits: { blockMs: 20 } }, "spin"), "blocked"],
    [sandbox.callWith({ limits: { wallMs: 20 } }, "hang"), "timeout"],
    [sandbox.callWith({ signal: AbortSignal.timeout(100) }, "spin"), "terminated"],
  ];
  await Promise.all(failures.map(([call, reason]) => assert.rejects(call, { reason, isSandboxClosed: false })));
  await sandbox.call("release", 1);
  assert.equal(await waiting, 1);
});

test("work of no call has its own allowance, which an open call with a limit does not add to", async (t) => {
  const sandbox = await live(t, { limits: { cpuMs: 50 } });
  await sandbox.load(
    "const hang = () => new Promise(() => {}); setInterval(() => { for (const end = Date.now() + 10; Date.now() < end; ); }, 1)",
  );
  await assert.rejects(sandbox.call("hang"), { reason: "cpu", isSandboxClosed: true, message: /second/ });
  await assert.rejects(sandbox.call("hang"), { reason: "cpu", message: /is closed/ });
});

// Each sets up code that waits, and a `wake` for it.
const WOKEN = {
  "a port's listener": `const { port1, port2 } = new MessageChannel();
    port2.onmessage = ({ data }) => done(burn(data)); const wake = (ms) => port1.postMessage(ms)`,
  "a worker's listener": `const worker = new Worker("data:text/javascript,onmessage = (it) => postMessage(it.data)");
    worker.onmessage = ({ data }) => done(burn(data)); const wake = (ms) => worker.postMessage(ms)`,
  "a loop of awaits": `let wake;
    (async () => { for (;;) { const ms = await new Promise((resolve) => { wake = resolve }); done(burn(ms)) } })()`,
};

for (const [name, setup] of Object.entries(WOKEN)) {
  test(`${name} from an earlier call may use the time of an open call, and no more`, async (t) => {
    const sandbox = await live(t);
    await sandbox.load(`let done; ${setup};
      function burn(ms) { for (const end = performance.now() + ms; performance.now() < end; ); return ms }
      const work = (ms) => new Promise((resolve) => { done = resolve; wake(ms) })`);
    assert.equal(await sandbox.call("work", 250), 250);
    for (let i = 0; i < 150; i++) await sandbox.call("work", 1);
    await assert.rejects(sandbox.callWith({ limits: { cpuMs: 20 } }, "work", Infinity), { reason: "cpu" });
  });
}

test("an earlier call's timer gets none of an open call's time", async (t) => {
  const sandbox = await live(t);
  await sandbox.load(`let isOpen = false; const hang = () => new Promise(() => { isOpen = true });
    setInterval(() => { while (isOpen); }, 1)`);
  await assert.rejects(sandbox.call("hang"), { reason: "cpu", isSandboxClosed: true, message: /no open call/ });
});

test("the supervisor enforces the sum, also for time that the sandbox does not own up to", async (t) => {
  const sandbox = await live(t, { limits: { cpuMs: 100 } });
  const spin = `new Worker("data:text/javascript,for(;;);"); await new Promise(() => {})`;
  await assert.rejects(sandbox.run(spin), {
    reason: "cpu",
    isSandboxClosed: true,
    message: /more CPU time than its calls may/,
  });
});

test("a host function calls back in only if the sandbox is live", async (t) => {
  const hostOf = (get) => ({
    later: async (n) => get().call("twice", n),
    now: (n) => get().callSync("twice", n),
    each: (visit) => visit(4),
  });
  const sandbox = await live(t, { host: hostOf(() => sandbox) });
  const plain = await spawn(t, { host: hostOf(() => plain) });
  for (const each of [sandbox, plain]) await each.load("const twice = (n) => 2 * n");
  assert.deepEqual(await sandbox.run("return [await host.later(1), host.now(2), await host.each(twice)]"), [2, 4, 8]);
  assert.equal(sandbox.runSync("return host.now(3)"), 6);
  for (const code of ["await host.later(1)", "host.now(1)", "await host.each(twice)"]) {
    await assert.rejects(plain.run(code), (error) => /live/.test(error.cause.message));
  }
  assert.equal(await plain.call("twice", 1), 2);
});

test("host functions come in groups, and have their call's signal", async (t) => {
  const signals = [];
  const issues = {
    prefix: () => "#",
    async find(n) {
      await sleep(1);
      signals.push(callSignal());
      return this.prefix() + n + callSignal().aborted;
    },
  };
  const sandbox = await live(t, { host: { github: { issues }, keep: () => void signals.push(callSignal()) } });
  assert.equal(await sandbox.run("setTimeout(() => host.keep(), 200); return host.github.issues.find(1)"), "#1false");
  await until(() => signals.length === 2 && signals[0].aborted);
  const ended = signals[1].aborted || once(signals[1], "abort");
  await Promise.all([sandbox.close(), ended]);
  assert.throws(callSignal, TypeError);
  await assert.rejects(runtime.spawn({ host: { a: { b: 1 } } }), /host\.a\.b must be a function/);
  await assert.rejects(runtime.template({ setup: "", live: true }), TypeError);
});

test("stats count sandboxes, calls and stops", async (t) => {
  const own = await start({ maxSandboxes: 1 });
  t.after(() => own.close());
  const sandbox = await own.spawn();
  const next = own.spawn();
  await sandbox.eval("1");
  await assert.rejects(sandbox.eval("for (;;);", { limits: { cpuMs: 10 } }));
  const running = sandbox.run("for (;;);", { limits: { wallMs: 10 } });
  const { stops, memoryBytes, ...counts } = own.stats();
  assert.deepEqual(counts, { sandboxes: 1, queued: 1, calls: 3, openCalls: 1 });
  assert.ok(memoryBytes > 100_000);
  await assert.rejects(running);
  await (await next).close();
  const after = own.stats();
  assert.deepEqual(
    [after.sandboxes, after.queued, after.openCalls, after.stops],
    [0, 0, 0, { ...stops, cpu: 1, timeout: 1 }],
  );
});

test("draining lets calls and streams finish, and takes no new work", async () => {
  const own = await start();
  const go = withResolvers();
  const sandbox = await own.spawn({ live: true, host: { go: () => go.promise } });
  const stream = await sandbox.run("return (async function* () { yield 1; await host.go(); yield 2 })()");
  await stream.next();
  const call = sandbox.run("return host.go()");
  const closing = own.close({ drainMs: 60_000 });
  await assert.rejects(sandbox.run(""), { reason: "terminated", isRuntimeGone: true });
  await assert.rejects(own.spawn(), { reason: "terminated" });
  go.resolve("done");
  assert.deepEqual([await call, (await stream.next()).value, (await stream.next()).done], ["done", 2, true]);
  await closing;

  const other = await start();
  const hanging = (await other.spawn({ live: true })).run("await new Promise(() => {})");
  await Promise.all([other.close({ drainMs: 10 }), assert.rejects(hanging, { reason: "terminated" })]);
});
