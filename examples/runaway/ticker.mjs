// The innocent neighbour. It wants to run every 10 ms, and notes how late it gets to.
const PERIOD_MS = 10;
const seconds = Number(process.argv[2] ?? 4);

const start = performance.now();
let last = start;
let ticks = 0;
let worst = 0;

const timer = setInterval(() => {
  const now = performance.now();
  worst = Math.max(worst, now - last - PERIOD_MS);
  last = now;
  if (++ticks % 100 === 0) console.log(`tick ${ticks}`);
  if (now - start < seconds * 1000) return;
  clearInterval(timer);
  console.log(`${ticks} ticks, and the worst delay was ${worst.toFixed(1)} ms`);
}, PERIOD_MS);
