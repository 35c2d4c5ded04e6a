// The same heavy work twice. A worker has a loop of its own, so this one stays free.
function block(milliseconds) {
  const end = performance.now() + milliseconds;
  while (performance.now() < end);
}

async function watch(place, work) {
  let ticks = 0;
  const timer = setInterval(() => ticks++, 10);
  await work();
  clearInterval(timer);
  console.log(`${place}: the timer ${ticks > 0 ? "kept ticking" : "never ticked"}`);
}

async function main() {
  await watch("on this loop", () => block(200));
  await watch("in a worker", () => new Worker(location.href, { name: "heavy" }).closed);
}

if (self.name === "heavy") block(200);
else main();
