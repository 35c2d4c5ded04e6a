// What spinning on lanes costs a program that has little to do. The runner measures after each line.
import { roundTrip, sleep, startEcho } from "./workers.mjs";

const worker = startEcho();
for (let i = 0; i < 5000; i++) await roundTrip(worker);
await sleep(300);
console.log("idle after a burst of messages");
await sleep(1200);

console.log("with 100 round trips a second");
for (let i = 0; i < 120; i++) await Promise.all([sleep(10), roundTrip(worker)]);
