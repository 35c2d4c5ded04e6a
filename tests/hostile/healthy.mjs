// Trades numbered messages with a worker for as long as the attack lasts, and then with a new one.
import { isThere } from "./signals.mjs";

async function startEcho() {
  if (!process.versions.node) return new Worker("data:text/javascript,onmessage = (event) => postMessage(event.data)");
  const { Worker: Thread } = await import("node:worker_threads");
  const source =
    "const { parentPort } = require('worker_threads'); parentPort.on('message', (data) => parentPort.postMessage({ data }))";
  const thread = new Thread(source, { eval: true });
  return Object.assign(thread, { addEventListener: thread.once });
}

let count = 0;

async function trade(worker) {
  worker.postMessage(++count);
  const { data } = await new Promise((resolve) => worker.addEventListener("message", resolve, { once: true }));
  if (data !== count) throw new Error(`sent ${count}, and got ${data}`);
}

const first = await startEcho();
do await trade(first);
while (!(await isThere("over.mjs")));
await trade(first);
await trade(await startEcho());
