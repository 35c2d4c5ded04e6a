// `./dev bench queue` prints the table of docs/queue.md.
import { Cluster, untilEnded } from "../clients/queue/test/support.ts";
import { cpuMsOf } from "./processes.ts";
import { formatNumber, printHeading, printRow } from "./support.ts";

const JOBS = Number(process.argv[2] ?? 1500);
const data = { code: "return input.price * input.count", input: { price: 3, count: 4 } };

// A worker that is held to one core, with its sandboxes, stands for a small machine.
const onCore = (core: number) => ["taskset", "--cpu-list", `${core}`];
const FLEETS = {
  "one, on one core": [onCore(0)],
  "two, on a core each": [onCore(0), onCore(1)],
  "one, on all cores": [["env"]],
  "two, on all cores": [["env"], ["env"]],
};

const cluster = await Cluster.start();
printHeading("Workers", "Jobs a second", "Valkey's CPU (µs a job)", "Workers' own CPU (µs a job)");
for (const [heading, wrappers] of Object.entries(FLEETS)) {
  const queue = cluster.newQueue();
  await queue.pause();
  await queue.addBulk(Array.from({ length: JOBS }, () => ({ name: "job", data })));
  const workers = await Promise.all(wrappers.map((wrapper) => cluster.newWorker(queue, [], wrapper)));
  const cpuMs = () => [[cluster.valkey], workers].map((some) => cpuMsOf(some.map(({ child }) => child.pid as number)));

  const [before, start] = [cpuMs(), performance.now()];
  await queue.resume();
  await untilEnded(queue, JOBS);
  const seconds = (performance.now() - start) / 1000;
  const costs = cpuMs().map((ms, i) => ((ms - (before[i] as number)) * 1000) / JOBS);

  await Promise.all(workers.map((worker) => worker.stop()));
  const right = (await queue.getCompleted()).filter(({ returnvalue }) => returnvalue.ok && returnvalue.value === 12);
  printRow(heading, ...[right.length === JOBS ? JOBS / seconds : Number.NaN, ...costs].map(formatNumber));
}
await cluster.close();
