// 100,000 workers, a tenth of them hostile or killed at a random moment. Fails if a healthy one loses a message.
import { sleep, startWorker } from "./workers.mjs";

const SENDER = "for (let n = 0; n < 20; n++) postMessage(n);";
const HOSTILE = [
  () => startWorker("for (;;);", { cpuMs: 3 }),
  () => startWorker("for (const all = []; ; ) all.push(new Array(1e5).fill(1));", { memoryMb: 4 }),
  () => startWorker("for (const text = 'x'.repeat(1e5); ; ) postMessage(text);", { memoryMb: 4, wallMs: 5 }),
  () => startWorker("throw new Error('thrown');"),
  () => {
    const worker = startWorker("for (const { port1 } = new MessageChannel(); ; ) postMessage(1);");
    setTimeout(() => worker.terminate(), Math.random() * 6);
    return worker;
  },
];

async function runHealthy() {
  const worker = startWorker(SENDER);
  let expected = 0;
  worker.onmessage = ({ data }) => (expected = data === expected ? expected + 1 : Number.NaN);
  const { reason } = await worker.closed;
  if (reason !== "completed" || expected !== 20) throw new Error(`a healthy worker: ${reason}, ${expected} messages`);
}

let started = 0;
for (let goal = 10_000; goal <= 100_000; goal += 10_000) {
  const keepStarting = async () => {
    while (started < goal)
      await (++started % 10 === 0 ? HOSTILE[(started / 10) % HOSTILE.length]().closed : runHealthy());
  };
  await Promise.all(Array.from({ length: 8 }, keepStarting));
  await sleep(100);
  console.log(started);
  await sleep(100);
}
