import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { expect, percentile, report, reportTime, sleep, timeSteps } from "./support.mjs";

async function ask(worker) {
  worker.postMessage("hello");
  expect((await once(worker, "message"))[0] === "hello");
  return worker;
}

const start = () => ask(new Worker(new URL("workers/thread.mjs", import.meta.url)));

const times = [];
while (times.length < 30) {
  await sleep(15);
  const begin = performance.now();
  const worker = await start();
  times.push(performance.now() - begin);
  await worker.terminate();
}
report("start a worker_threads worker, to its first reply", percentile(times, 50), "ms");

// At each "holding" line the runner adds up the memory of all the processes.
const workers = [];
for (const holding of [1, 61]) {
  while (workers.length < holding) workers.push(await start());
  await sleep(500);
  console.log(JSON.stringify({ holding }));
  await sleep(500);
}
reportTime("round trip: a short string", await timeSteps(() => ask(workers[0])), "µs");
await Promise.all(workers.map((worker) => worker.terminate()));
