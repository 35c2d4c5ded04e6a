// How a healthy worker fares when all cores are busy.
import { expect, percentile, report, reportTime, request, sleep, startWorker, timeSteps } from "./support.mjs";

const healthy = startWorker("echo");
await request(healthy, 0);
const crowd = Array.from({ length: 32 }, () => startWorker("busy"));
await Promise.all(crowd.map((worker) => request(worker, 0)));
await Promise.all(crowd.map((worker) => request(worker, Date.now() + 5000)));
await sleep(500);

const delays = [];
for (const end = performance.now() + 2500; performance.now() < end; ) {
  const due = performance.now() + 5;
  await sleep(5);
  await request(healthy, 0);
  delays.push(performance.now() - due);
}
report("beside 32 busy workers: a timer and a round trip, 99th percentile", percentile(delays, 99), "ms");
const trip = async (id) => expect((await request(healthy, id)) === id);
reportTime("beside 32 busy workers: round trips back to back", await timeSteps(trip), "µs");
for (const worker of [healthy, ...crowd]) worker.terminate();
