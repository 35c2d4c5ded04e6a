// The time to start a worker, when there are none and when there are 5,000.
import { roundTrip, sleep, startEcho } from "./workers.mjs";

const idle = [];
for (const count of [0, 5000]) {
  while (idle.length < count) {
    idle.push(startEcho());
    await roundTrip(idle.at(-1));
  }
  await sleep(1000);
  const times = [];
  while (times.length < 41) {
    await sleep(15);
    const start = performance.now();
    const worker = startEcho();
    await roundTrip(worker);
    times.push(performance.now() - start);
    worker.terminate();
  }
  console.log(JSON.stringify({ idle: count, ms: times.sort((a, b) => a - b)[20] }));
}
