// navigator.locks, alone and between two workers. A runtime that lacks it reports nothing.
import { expect, reportTime, request, startWorker, timeSteps } from "./support.mjs";

if (navigator.locks) {
  const alone = async (step) => expect((await navigator.locks.request("alone", () => step)) === step);
  reportTime("take a lock that nobody else wants", await timeSteps(alone), "µs");

  const workers = [startWorker("rival"), startWorker("rival")];
  let ms = 0;
  for (const handOvers of [1000, 5000]) {
    const state = new Int32Array(new SharedArrayBuffer(8));
    const start = performance.now();
    await Promise.all(workers.map((worker, i) => request(worker, { state, handOvers, self: i + 1 })));
    ms = (performance.now() - start) / handOvers;
  }
  reportTime("hand a lock over between workers", ms, "µs");
  for (const worker of workers) worker.terminate();
}
