// The innocent neighbour. It wants to run every 10 ms, and notes how late it gets to.
// Its argument is for how many seconds, or `forever`.
const PERIOD_MS = 10;
const seconds = process.argv[2] === "forever" ? Infinity : Number(process.argv[2] ?? 4);

const start = performance.now();
let last = start;
let ticks = 0;
let worst = 0;
let worstOfHundred = 0;

const timer = setInterval(() => {
  const now = performance.now();
  worstOfHundred = Math.max(worstOfHundred, now - last - PERIOD_MS);
  worst = Math.max(worst, worstOfHundred);
  last = now;
  if (++ticks % 100 === 0) {
    console.log(`tick ${ticks}, at most ${worstOfHundred.toFixed(1)} ms late`);
    worstOfHundred = 0;
  }
  if (now - start < seconds * 1000) return;
  clearInterval(timer);
  console.log(`${ticks} ticks, and the worst delay was ${worst.toFixed(1)} ms`);
}, PERIOD_MS);
