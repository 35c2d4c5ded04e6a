import { expect, percentile, report, request, sleep, startWorker } from "./support.mjs";

async function useOnce() {
  const start = performance.now();
  const worker = startWorker("echo");
  expect((await request(worker, "hello")) === "hello");
  const took = performance.now() - start;
  worker.terminate();
  return took;
}

const times = [];
while (times.length < 50) {
  await sleep(15);
  times.push(await useOnce());
}
report("start a worker, to its first reply", percentile(times, 50), "ms");

let used = 0;
const start = performance.now();
const keepUsing = async () => {
  for (; performance.now() - start < 1500; used++) await useOnce();
};
await Promise.all(Array.from({ length: 8 }, keepUsing));
report("start, use and end workers, 8 at a time", (1000 * used) / (performance.now() - start), "/s");
