// A pool of workers counts primes, while this context's own timer keeps ticking.
//
//   ./dev run --cpu 2s examples/primes/main.mjs examples/primes/spin.js
const RANGE = 250_000;
const RANGES = 20;
const WORKERS = 4;

const waiting = Array.from({ length: RANGES }, (_, i) => ({ from: i * RANGE, to: (i + 1) * RANGE }));
const counts = [];

/** Gives one worker range after range, until none is left. */
async function runWorker() {
  const worker = new Worker(new URL("count.mjs", import.meta.url), { type: "module" });
  while (waiting.length > 0) {
    worker.postMessage(waiting.shift());
    const { data } = await new Promise((resolve) => worker.addEventListener("message", resolve, { once: true }));
    counts.push(data);
  }
}

let ticks = 0;
const ticker = setInterval(() => console.log(`tick ${++ticks}: ${counts.length} of ${RANGES} ranges counted`), 200);

await Promise.all(Array.from({ length: WORKERS }, runWorker));
const primes = counts.reduce((sum, count) => sum + count);
console.log(`${WORKERS} workers found ${primes} primes below ${RANGE * RANGES}`);

// The other tab is still spinning, and that delays nothing here. Idle workers need no terminate().
setTimeout(() => clearInterval(ticker), 1000);
