import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import os from "node:os";
import { join } from "node:path";
import { after, type TestContext, test } from "node:test";
import { buildSync } from "esbuild";
import { type JobData, type JobResult, type QueueWorkerOptions, startWorker } from "../src/index.ts";
import { Cluster, command, type JobQueue, Program, until, untilEnded } from "./support.ts";

const cluster = await Cluster.start();
after(() => cluster.close());

const sleep = (ms: number) => `await new Promise((resolve) => setTimeout(resolve, ${ms}));`;

async function ended(queue: JobQueue, id: string | undefined) {
  await until(async () => ["completed", "failed"].includes(await queue.getJobState(id as string)));
  const job = await queue.getJob(id as string);
  assert.ok(job);
  return job;
}

/** Starts a worker in this process, and returns a function that runs a job on it. */
async function serve(t: TestContext, options: Partial<QueueWorkerOptions> = {}) {
  const queue = cluster.newQueue();
  const worker = await startWorker({ queue: queue.name, connection: cluster.connection, ...options });
  t.after(() => worker.close());
  return async (data: unknown): Promise<JobResult> => {
    const job = await ended(queue, (await queue.add("job", data as JobData, { attempts: 5 })).id);
    assert.equal(job.attemptsStarted, 1);
    return job.returnvalue;
  };
}

function assertFails(result: JobResult, reason: string, message = /./): void {
  assert.ok(!result.ok, JSON.stringify(result));
  assert.equal(result.reason, reason, result.error.message);
  assert.match(result.error.message, message);
  assert.doesNotMatch(result.error.stack ?? "", /clients\//);
}

function killSupervisorOf(pid: number | undefined): void {
  const threads = readdirSync(`/proc/${pid}/task`);
  const children = threads.flatMap(
    (id) => readFileSync(`/proc/${pid}/task/${id}/children`, "utf8").match(/\d+/g) ?? [],
  );
  const supervisors = children.filter((child) => readFileSync(`/proc/${child}/cmdline`, "utf8").includes("\0host\0"));
  assert.equal(supervisors.length, 1);
  process.kill(Number(supervisors[0]), "SIGKILL");
}

test("a result has the value, the logs and the usage", async (t) => {
  const run = await serve(t);
  const { usage, ...rest } = await run({ code: "console.warn('n =', input.n); return [input.n * 2]", input: { n: 4 } });
  assert.deepEqual(rest, { ok: true, value: [8], logs: [{ level: "warn", text: "n = 4" }] });
  assert.ok(usage.cpuMs > 0 && usage.wallMs > 0 && usage.peakBytes > 0);
  assert.deepEqual(Object.keys(await run({ code: "" })), ["ok", "logs", "usage"]);
});

test("the default concurrency goes by the supervisor's cores, since Node.js 20 knows no quota", async (t) => {
  const cores = os.availableParallelism();
  const { mock } = t.mock.method(os, "availableParallelism", () => 1000 * cores);
  syncBuiltinESMExports();
  t.after(() => {
    mock.restore();
    syncBuiltinESMExports();
  });
  const worker = await startWorker({ queue: "cores", connection: cluster.connection, limits: { memoryMb: 16 } });
  t.after(() => worker.close());
  await worker.bullmq.waitUntilReady();
  // Node.js rounds a quota down.
  assert.ok([2 * cores, 2 * cores + 2].includes(worker.bullmq.concurrency));
});

test("a bundled worker runs jobs, and keeps its own stack from them", async (t) => {
  const folder = mkdtempSync(join(os.tmpdir(), "bundle-"));
  t.after(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(join(import.meta.dirname, "../../node"), join(folder, "node_modules/bulkhead"));
  const queue = cluster.newQueue();
  const options = JSON.stringify({ queue: queue.name, connection: cluster.connection });
  const contents = `require("../dist/index.js").startWorker(${options}).then(() => console.log("started"))`;
  const outfile = join(folder, "worker.cjs");
  buildSync({ stdin: { contents, resolveDir: import.meta.dirname }, bundle: true, platform: "node", outfile });
  const worker = new Program(process.execPath, [outfile]);
  t.after(() => worker.stop("SIGKILL"));
  await worker.prints("started");
  const stackOf = async (code: string) => {
    const result = (await ended(queue, (await queue.add("job", { code })).id)).returnvalue;
    assert.ok(!result.ok);
    return result.error.stack;
  };
  assert.match((await stackOf("throw new Error('no')")) ?? "", /job\.js:1:/);
  assert.equal(await stackOf("process.exit(1)"), undefined);
});

test("a job can run on Node.js itself", async (t) => {
  const run = await serve(t);
  const result = await run({ code: "return require('zlib').gzipSync(input)[0]", input: "a", node: true });
  assert.deepEqual(result.ok && result.value, 0x1f);
});

test("a script's failure is final", async (t) => {
  const run = await serve(t);
  const thrown = await run({ code: "console.log('before');\nthrow new RangeError('no')" });
  assert.deepEqual(thrown.logs, [{ level: "log", text: "before" }]);
  assert.ok(!thrown.ok && thrown.error.name === "RangeError");
  assert.match(thrown.error.stack ?? "", /job\.js:2:/);
  assertFails(await run({ code: "}{" }), "error");
  // BullMQ gives these a meaning of its own when a processor throws them.
  const steering = "throw Object.assign(new Error('bullmq:rateLimitExceeded'), { name: 'DelayedError' })";
  assertFails(await run({ code: steering }), "error");
});

test("a job may lower the worker's limits, and not raise them", async (t) => {
  const run = await serve(t, { limits: { cpuMs: 100, memoryMb: 16, outputBytes: 1000, valueBytes: 1000 } });
  const limits = { cpuMs: 1e12, wallMs: 1e12, memoryMb: 1e12, outputBytes: 1e12, valueBytes: 1e12 };
  assertFails(await run({ code: "for (;;);", limits }), "cpu");
  assertFails(await run({ code: "new Uint8Array(64e6).fill(1)", limits }), "memory");
  assertFails(await run({ code: "console.log('x'.repeat(2000))", limits }), "output");
  assertFails(await run({ code: "return 'x'.repeat(2000)", limits }), "error", /1000/);
  assertFails(await run({ code: sleep(60_000), limits: { wallMs: 20 } }), "timeout");
});

test("a malformed job gets a final answer", async (t) => {
  const run = await serve(t, { limits: { valueBytes: 1000 } });
  const cases: [unknown, RegExp][] = [
    [null, /data must be an object/],
    ["return 1", /data must be an object/],
    [{}, /code must be a string/],
    [{ code: "", inputs: 1 }, /not "inputs"/],
    [{ code: "", limits: { cpu: 1 } }, /not "cpu"/],
    [{ code: "", limits: { cpuMs: 0 } }, /limits.cpuMs must be a number above zero/],
    [{ code: "", limits: { wallMs: null } }, /limits.wallMs must be a number above zero/],
    [{ code: "", limits: { memoryMb: 0.001 } }, /memoryMb/],
  ];
  for (const [data, message] of cases) assertFails(await run(data), "invalid", message);
  assertFails(await run({ code: "", input: "x".repeat(2000) }), "error", /1000 bytes \(limits.valueBytes\)/);
});

test("a value that JSON cannot hold is an error", async (t) => {
  const run = await serve(t);
  assertFails(await run({ code: "return { n: 1n }" }), "error", /value\.n is a BigInt/);
  assertFails(await run({ code: "let a = []; for (let i = 0; i < 60; i++) a = [a, a]; return a" }), "error", /bytes/);
  assertFails(await run({ code: "let a = []; for (let i = 0; i < 1e5; i++) a = [a]; return a" }), "error");
});

test("jobs start from the setup, reach the host's functions, and leave nothing for the next", async (t) => {
  const run = await serve(t, { setup: "globalThis.count = 10", sandbox: { host: { twice: (n: number) => 2 * n } } });
  for (let i = 0; i < 2; i++) {
    const result = await run({ code: "return host.twice(++count)" });
    assert.equal(result.ok && result.value, 22);
  }
});

test("a job that is lost with its supervisor runs again, as often as --retries says", async () => {
  const queue = cluster.newQueue();
  const worker = await cluster.newWorker(queue, ["--retries", "1"]);
  // It can end only once the test has changed it.
  const data = { code: `if (input) return input; ${sleep(60_000)}` };
  const hasStarted = (id: string | undefined, times: number) => async () =>
    (await queue.getJob(id as string))?.attemptsStarted === times;

  const lucky = await queue.add("job", data);
  await until(hasStarted(lucky.id, 1));
  await lucky.updateData({ ...data, input: "again" });
  killSupervisorOf(worker.child.pid);
  assert.partialDeepStrictEqual((await ended(queue, lucky.id)).returnvalue, { ok: true, value: "again" });

  const unlucky = await queue.add("job", data);
  for (const times of [1, 2]) {
    await until(hasStarted(unlucky.id, times));
    killSupervisorOf(worker.child.pid);
  }
  assert.match((await ended(queue, unlucky.id)).failedReason, /started more than/);
  assert.equal(await worker.stop(), 0);
  assert.match(worker.stderr, /job 1 goes back to the queue/);
});

test("a job that is retried by hand runs, with all its retries", async (t) => {
  const queue = cluster.newQueue();
  let deaths = 0;
  let starts = 0;
  const start = () => {
    starts++;
    if (deaths-- > 0) killSupervisorOf(process.pid);
    return deaths >= 0;
  };
  const options = { queue: queue.name, connection: cluster.connection, retries: 1, onError() {} };
  const worker = await startWorker({ ...options, sandbox: { host: { start } } });
  t.after(() => worker.close());
  const outcome = async (dying: number, act: () => Promise<unknown>) => {
    [deaths, starts] = [dying, 0];
    await act();
    return [await (await ended(queue, "one")).getState(), starts];
  };
  const add = () => queue.add("job", { code: `if (host.start()) ${sleep(60_000)}` }, { jobId: "one" });
  const job = () => ended(queue, "one");

  assert.deepEqual(await outcome(2, add), ["failed", 2]);
  assert.deepEqual(await outcome(2, () => queue.retryJobs()), ["failed", 2]);
  const retryAfresh = async () => (await job()).retry("failed", { resetAttemptsMade: true });
  assert.deepEqual(await outcome(2, retryAfresh), ["failed", 2]);
  assert.deepEqual(await outcome(1, async () => (await job()).retry()), ["completed", 2]);
  for (let i = 0; i < 3; i++) {
    assert.deepEqual(await outcome(0, async () => (await job()).retry("completed")), ["completed", 1]);
  }
});

test("a job that kills its workers fails, and runs again when it is retried by hand", async () => {
  const queue = cluster.newQueue();
  const start = () => cluster.newWorker(queue, ["--retries", "0", "--lock-ms", "300"]);
  const victim = await start();
  const job = await queue.add("job", { code: `if (input) return input; ${sleep(60_000)}` });
  await until(() => job.isActive());
  await victim.stop("SIGKILL");
  const survivor = await start();
  assert.match((await ended(queue, job.id)).failedReason, /stalled more than/);
  assert.equal(await survivor.stop(), 0);
  await job.updateData({ ...job.data, input: "again" });
  await job.retry();
  const last = await cluster.newWorker(queue, ["--retries", "0"]);
  assert.partialDeepStrictEqual((await ended(queue, job.id)).returnvalue, { ok: true, value: "again" });
  assert.equal(await last.stop(), 0);
});

test("a worker that cannot start a supervisor again gives its job back, and closes", async () => {
  const queue = cluster.newQueue();
  let setups = 0;
  const worker = await startWorker({
    queue: queue.name,
    connection: cluster.connection,
    setup: "if (host.count() > 1) throw new Error('only once')",
    sandbox: { host: { count: () => ++setups, die: () => killSupervisorOf(process.pid) } },
    onError() {},
  });
  const job = await queue.add("job", { code: `host.die(); ${sleep(60_000)}` });
  await assert.rejects(worker.closed, /only once/);
  assert.equal(await job.getState(), "waiting");
});

test("SIGTERM lets running jobs finish, and leaves the rest waiting", async () => {
  const queue = cluster.newQueue();
  const worker = await cluster.newWorker(queue, ["--concurrency", "1"]);
  // A job has no way to wait for this test, so it is slow enough to be running at the signal.
  const first = await queue.add("job", { code: `${sleep(500)} return 1` });
  await until(async () => (await first.getState()) !== "waiting");
  const stopped = worker.stop();
  await worker.prints("draining");
  await queue.add("job", { code: "return 2" });
  assert.equal(await stopped, 0);
  await untilEnded(queue, 1);
  assert.deepEqual(await queue.getJobCounts("completed", "waiting", "active"), { completed: 1, waiting: 1, active: 0 });
  assert.equal(worker.stderr, "");
});

test("SIGTERM ends a worker that never reached Valkey", async () => {
  const worker = new Program(process.execPath, [command, "--redis", `${cluster.connection.path}-not`, "q"]);
  await until(() => worker.stderr.includes("ENOENT"));
  assert.equal(await worker.stop(), 0);
});

test("a second signal ends the worker at once", async () => {
  const queue = cluster.newQueue();
  const worker = await cluster.newWorker(queue);
  const job = await queue.add("job", { code: sleep(60_000) });
  await until(() => job.isActive());
  worker.child.kill("SIGINT");
  await worker.prints("draining");
  assert.equal(await worker.stop(), 1);
});

test("bad usage exits with 2", () => {
  writeFileSync("broken.js", "throw new Error('broken setup')");
  const cases: [string[], RegExp][] = [
    [[], /name one queue/],
    [["--cpu-ms", "1s", "q"], /--cpu-ms takes a whole number/],
    [["--setup", "broken.js", "q"], /broken setup/],
    [["--memory-mb", "1", "q"], /memoryMb/],
  ];
  for (const [args, message] of cases) {
    const { status, stderr } = spawnSync(command, ["--redis", cluster.connection.path, ...args], { encoding: "utf8" });
    assert.equal(status, 2, stderr);
    assert.match(stderr, message);
  }
});
