// At each "holding" line the runner adds up the memory of all the processes.
import { request, sleep, startWorker } from "./support.mjs";

const workers = [];
for (const holding of [1, 201]) {
  while (workers.length < holding) {
    workers.push(startWorker("echo"));
    await request(workers.at(-1), "hello");
  }
  await sleep(500);
  console.log(JSON.stringify({ holding }));
  await sleep(700);
}
for (const worker of workers) worker.terminate();
