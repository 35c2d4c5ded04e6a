// run, load, call and exec, with their limits and errors.
import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import { SandboxError } from "bulkhead";
import { describe, generate } from "../../../tests/scripts/random_values.mjs";
import { sharedRuntime, withResolvers } from "./support.mjs";

const runtime = await sharedRuntime();

test("run, load and call share one global object", async () => {
  const sandbox = await runtime.spawn();
  assert.equal(await sandbox.run("return input.a + await 2", { globals: { input: { a: 1 } } }), 3);
  await sandbox.load("let count = 0; function next(step) { return count += step }");
  await sandbox.load("export const twice = async (n) => 2 * n", { filename: "plugin.mjs" });
  assert.deepEqual(await Promise.all([1, 2, 3].map((step) => sandbox.call("next", step))), [1, 3, 6]);
  assert.equal(await sandbox.call("twice", 4), 8);
  const usage = await sandbox.usage();
  const outcome = await sandbox.close();
  assert.deepEqual(Object.keys(outcome), ["reason", "cpuMs", "wallMs", "peakBytes"]);
  assert.equal(outcome.reason, "completed");
  assert.ok(outcome.wallMs >= usage.wallMs && usage.peakBytes > 0);
  assert.deepEqual(await sandbox.close(), outcome);
  assert.equal(sandbox.closed, true);
  await assert.rejects(sandbox.run(""), SandboxError);
});

test("the sync twins, which queue behind the others", async () => {
  const sandbox = runtime.spawnSync();
  sandbox.loadSync("const seen = []; function see(item) { seen.push(item); return seen }");
  const earlier = sandbox.call("see", 1);
  assert.deepEqual(sandbox.callSync("see", 2), [1, 2]);
  assert.deepEqual(await earlier, [1]);
  assert.equal(sandbox.runSync("await new Promise((r) => setTimeout(r, 1)); return n", { globals: { n: 1n } }), 1n);
  assert.throws(() => sandbox.callSync("absent"), { reason: "error", message: /absent/ });
  assert.throws(() => sandbox.runSync("for (;;);", { limits: { cpuMs: 20 } }), { reason: "cpu" });
  assert.equal(sandbox.closeSync().reason, "cpu");
});

test("random values come back as they went", async () => {
  const sandbox = await runtime.spawn();
  await sandbox.load("function echo(value) { return value }");
  for (let seed = 1; seed <= 100; seed++) {
    const value = generate(seed, false, { hasDomExceptions: false, isForHost: true });
    assert.deepEqual(describe(sandbox.callSync("echo", value)), describe(value), `seed ${seed}`);
  }
  const large = ["x".repeat(3e6), new Uint8Array(3e6).fill(7)];
  assert.deepEqual(await sandbox.call("echo", large), large);
  // biome-ignore lint/suspicious/noThenProperty: that is the test.
  assert.deepEqual(await sandbox.call("echo", { then: 1 }), { then: 1 });
  assert.deepEqual(await sandbox.run("return Buffer.from('a')"), Buffer.from("a"));
  await sandbox.close();
});

test("a value that cannot cross leaves the sandbox usable", async () => {
  const sandbox = await runtime.spawn({ limits: { valueBytes: 10_000 } });
  await sandbox.load("function echo(value) { return value }");
  const refusal = { name: "DataCloneError" };
  await assert.rejects(
    sandbox.call("echo", () => {}),
    refusal,
  );
  assert.throws(() => sandbox.callSync("echo", Symbol()), refusal);
  await assert.rejects(sandbox.run("return Symbol()"), { ...refusal, reason: "error" });
  await assert.rejects(sandbox.call("echo", "x".repeat(20_000)), /valueBytes/);
  const megabyte = Buffer.alloc(1e6);
  for (const part of [() => megabyte.subarray(), () => "x".repeat(1e6), () => new Array(100).fill(0)]) {
    await assert.rejects(sandbox.call("echo", Array.from({ length: 10_000 }, part)), /more than 10000 bytes/);
  }
  await assert.rejects(sandbox.run("return 'x'.repeat(20000)"), /valueBytes/);
  const deep = "let a = []; for (let i = 0; i < 1100; i++) a = [a]; return a";
  await assert.rejects(sandbox.run(deep), { ...refusal, reason: "error", message: /1000 deep/ });
  assert.throws(() => sandbox.runSync(deep), { ...refusal, reason: "error" });
  assert.equal(await sandbox.call("echo", 1), 1);
  await sandbox.close();
});

test("a script's error has its own name, message and lines", async () => {
  const sandbox = await runtime.spawn();
  const error = await sandbox.run("console.warn('look', 1);\nnull.x", { filename: "job.js" }).catch((e) => e);
  assert.ok(error instanceof SandboxError);
  assert.deepEqual([error.reason, error.name, error.logs], ["error", "TypeError", [{ level: "warn", text: "look 1" }]]);
  assert.match(error.stack, /^TypeError: Cannot read .*\n.*job\.js:2:/);
  assert.equal(typeof error.usage.cpuMs, "number");
  await assert.rejects(sandbox.load("let let"), { name: "SyntaxError", reason: "error" });
  assert.equal(await sandbox.run("return 1"), 1);
  await sandbox.close();
});

for (const [reason, limits, code] of [
  ["cpu", { cpuMs: 20 }, "for (;;);"],
  ["blocked", { blockMs: 20 }, "for (;;);"],
  ["timeout", { wallMs: 20 }, "await new Promise((resolve) => setTimeout(resolve, 1e6))"],
  ["memory", { memoryMb: 16 }, "for (const all = []; ; ) all.push(new Array(1e5).fill(1))"],
  ["output", { outputBytes: 1000 }, "for (;;) console.log('more')"],
]) {
  test(`a limit closes the sandbox: ${reason}`, async () => {
    const sandbox = await runtime.spawn({ limits });
    const [first, queued] = await Promise.allSettled([sandbox.run(code), sandbox.run("return 1")]);
    assert.deepEqual([first.reason.name, first.reason.reason, queued.status], ["SandboxError", reason, "rejected"]);
    assert.equal((await sandbox.close()).reason, reason);
  });
}

test("a signal takes a call out of the queue, or stops its sandbox", async () => {
  const started = withResolvers();
  const sandbox = await runtime.spawn({ host: { started: started.resolve } });
  await assert.rejects(sandbox.run("", { signal: AbortSignal.abort("early") }), {
    reason: "terminated",
    cause: "early",
  });
  await sandbox.load("function spin() { host.started(); for (;;); }");
  const [first, second] = [new AbortController(), new AbortController()];
  const running = sandbox.callWith({ signal: first.signal }, "spin");
  const queued = sandbox.run("", { signal: second.signal });
  await started.promise;
  second.abort();
  await assert.rejects(queued, { reason: "terminated" });
  assert.equal(sandbox.closed, false);
  first.abort("enough");
  await assert.rejects(running, { reason: "terminated", cause: "enough" });
  assert.equal(sandbox.closed, true);
  assert.deepEqual(getEventListeners(first.signal, "abort"), []);
});

test("a template's sandboxes are fresh copies, which outlive it", async () => {
  const template = await runtime.template({ setup: "let count = 10; function next() { return ++count }" });
  const sandboxes = [await template.spawn(), template.spawnSync()];
  await template.close();
  for (const sandbox of sandboxes) assert.equal(await sandbox.call("next"), 11);
  for (const sandbox of sandboxes) await sandbox[Symbol.asyncDispose]();
  await assert.rejects(template.spawn());
  await assert.rejects(runtime.template({ setup: "throw new RangeError('bad')" }), { name: "RangeError" });
});

test("exec runs a whole program", async () => {
  const program = `process.stdin.on("data", (data) => console.log(process.argv[2], process.env.A, String(data)))
    .on("end", () => { console.error("done"); process.exitCode = 4 })`;
  const result = await runtime.exec(program, { stdin: "in", args: ["arg"], env: { A: "é" } });
  assert.deepEqual(
    [result.reason, result.exitCode, result.stdout, result.stderr],
    ["error", 4, "arg é in\n", "done\n"],
  );
  assert.equal(runtime.execSync("for (;;);", { limits: { cpuMs: 20 } }).reason, "cpu");
  assert.equal((await runtime.exec("for (;;);", { signal: AbortSignal.timeout(10) })).reason, "terminated");
});

test("a sandbox has only the permissions that it is given", async () => {
  const code = "return (await import('node:fs')).readFileSync('support.mjs', 'utf8').length";
  const cwd = import.meta.dirname;
  const [granted, bare] = [{ read: ["."] }, "none"].map((permissions) => runtime.spawnSync({ cwd, permissions }));
  assert.ok((await granted.run(code)) > 0);
  await assert.rejects(bare.run(code), /EACCES/);
  for (const sandbox of [granted, bare]) sandbox[Symbol.dispose]();
});

test("a bad option is a TypeError that names it", async () => {
  const sandbox = await runtime.spawn();
  const attempts = [
    [() => runtime.spawn({ limit: {} }), /no option "limit"; it has limits/],
    [() => runtime.spawn({ limits: { cpu: 1 } }), /cpu/],
    [() => runtime.spawn({ limits: { cpuMs: "1" } }), /limits\.cpuMs must be a number, not a string/],
    [() => runtime.spawn({ limits: { cpuMs: Number.NaN } }), /cpuMs/],
    [() => runtime.spawn({ limits: { memoryMb: -1 } }), /memoryMb/],
    [() => runtime.spawn({ host: { a: 1 } }), /host\.a must be a function/],
    [() => runtime.spawn({ host: new (class Api {})() }), /plain object, not an instance of Api/],
    [() => runtime.spawn({ modules: new Map() }), /not an instance of Map/],
    [() => runtime.spawn({ permissions: { read: "." } }), /permissions\.read must be an array/],
    [() => runtime.spawn({ permissions: { reed: [] } }), /reed/],
    [() => runtime.spawn(null), /must be an object, not null/],
    [() => runtime.template({}), /setup must be a string/],
    [() => runtime.exec("", { args: [1] }), /args\[0\]/],
    [() => sandbox.run(() => {}), /code must be a string/],
    [() => sandbox.run("", { limits: { memoryMb: 1 } }), /memoryMb/],
    [() => sandbox.call(), /name must be a string/],
  ];
  for (const [attempt, message] of attempts) await assert.rejects(attempt(), { name: "TypeError", message });
  await sandbox.close();
});
