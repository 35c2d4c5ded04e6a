// Trades numbered messages with a worker for as long as the attack lasts, and then with a new one.
import { isThere } from "./signals.mjs";

const startEcho = () => new Worker("data:text/javascript,onmessage = (event) => postMessage(event.data)");
let count = 0;

async function trade(worker) {
  worker.postMessage(++count);
  const { data } = await new Promise((resolve) => worker.addEventListener("message", resolve, { once: true }));
  if (data !== count) throw new Error(`sent ${count}, and got ${data}`);
}

const first = startEcho();
do await trade(first);
while (!(await isThere("over.mjs")));
await trade(first);
await trade(startEcho());
