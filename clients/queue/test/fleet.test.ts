import assert from "node:assert/strict";
import { after, test } from "node:test";
import type { JobData } from "../src/index.ts";
import { Cluster, until, untilEnded } from "./support.ts";

const JOBS = Number(process.env.JOBS ?? 5000);

const cluster = await Cluster.start();
after(() => cluster.close());

const HOSTILE: [reason: string, JobData][] = [
  ["cpu", { code: "for (;;);", limits: { cpuMs: 5 } }],
  ["cpu", { code: "/(a+)+b/.test('a'.repeat(60))", limits: { cpuMs: 5 } }],
  ["timeout", { code: "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)", limits: { wallMs: 20 } }],
  ["memory", { code: "for (const kept = []; ; ) kept.push(new Uint8Array(1e6).fill(1))", limits: { memoryMb: 8 } }],
  ["output", { code: "for (;;) console.log('flood')", limits: { outputBytes: 500 } }],
  ["error", { code: "(function down() { down(); })()" }],
  ["error", { code: "require('fs').readFileSync('/etc/passwd')" }],
  ["error", { code: "process.exit(7)" }],
  ["error", { code: "const a = []; a.push(a); return a" }],
  ["invalid", { code: 7 as never }],
];

/** Every twentieth job is hostile. The others would see what an earlier one had left behind. */
function plan(i: number): [expected: object, JobData] {
  const hostile = i % 20 === 0 && HOSTILE[(i / 20) % HOSTILE.length];
  if (hostile) return [{ ok: false, reason: hostile[0] }, hostile[1]];
  const code = "Object.prototype.sum = (({}).sum ?? 0) + input * 3; console.log('job', input); return [].sum";
  return [
    { ok: true, value: i * 3, logs: [{ level: "log", text: `job ${i}` }] },
    { code, input: i },
  ];
}

test(`three workers, one of them killed part-way, end ${JOBS} jobs rightly`, async () => {
  const queue = cluster.newQueue();
  const start = () => cluster.newWorker(queue, ["--concurrency", "3", "--lock-ms", "1500", "--retries", "10"]);

  // The victim holds this job when it dies. The job can end only once the test has changed it.
  const victim = await start();
  const held = await queue.add("held", { code: "return input ?? new Promise((r) => setTimeout(r, 60_000))" });
  await until(() => held.isActive());
  await held.updateData({ ...held.data, input: "rescued" });

  const survivors = await Promise.all([start(), start()]);
  await queue.addBulk(Array.from({ length: JOBS }, (_, i) => ({ name: `${i}`, data: plan(i)[1] })));
  await untilEnded(queue, JOBS / 5);
  await victim.stop("SIGKILL");
  await untilEnded(queue, JOBS + 1);

  const jobs = await queue.getCompleted();
  assert.equal(jobs.length, JOBS + 1);
  for (const { name, returnvalue, stalledCounter } of jobs) {
    const expected = name === "held" ? { ok: true, value: "rescued" } : plan(Number(name))[0];
    assert.partialDeepStrictEqual(returnvalue, expected, `job ${name}: ${JSON.stringify(returnvalue)}`);
    if (name === "held") assert.ok(stalledCounter > 0);
  }
  assert.deepEqual(await Promise.all(survivors.map((worker) => worker.stop())), [0, 0]);
});
