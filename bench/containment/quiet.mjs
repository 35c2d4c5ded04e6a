// Runs beside mob.mjs.
import { sleep, startWorker } from "./workers.mjs";

const report = (name, value) => console.log(JSON.stringify({ name, value }));
await sleep(2000);

const delays = [];
for (const end = performance.now() + 2000; performance.now() < end; ) {
  const due = performance.now() + 5;
  await sleep(5);
  delays.push(performance.now() - due);
}
delays.sort((a, b) => a - b);
report("a timer's delay, median (ms)", delays[delays.length >> 1]);
report("a timer's delay, 99th percentile (ms)", delays[Math.round(0.99 * (delays.length - 1))]);

const { cpuMs, wallMs } = await startWorker("for (;;);", { wallMs: 2000 }).closed;
report("one busy worker's share of a core (%)", (100 * cpuMs) / wallMs);
