import { done, equal, ok, range, sleep, test, throws } from "../check.mjs";
import { seeded } from "../random.mjs";

await test("a timer never fires early, and gets its arguments", async () => {
  const start = performance.now();
  const args = await new Promise((resolve) => setTimeout((...given) => resolve(given), 15, "a", 2));
  ok(performance.now() - start >= 15);
  equal(args, ["a", 2]);
});

await test("an interval repeats until it is cleared from inside", async () => {
  let count = 0;
  await new Promise((resolve) => {
    const id = setInterval(() => ++count === 3 && resolve(clearInterval(id)), 1);
  });
  // A fourth call would be due before this timer.
  await sleep(10);
  equal(count, 3);
});

await test("random timers fire once unless cleared, never early, and those of one delay in order", async () => {
  const { below, oneIn } = seeded(1);
  const pending = new Map();
  const lastOfDelay = [];
  const faults = [];
  let started = 0;
  function start() {
    const [serial, delay, at] = [started++, 1 + below(12), performance.now()];
    const id = setTimeout(() => {
      if (!pending.delete(id) || performance.now() < at + delay || lastOfDelay[delay] > serial) faults.push(serial);
      lastOfDelay[delay] = serial;
      if (started < 6000) range(below(4)).forEach(start);
      const victim = id + below(400);
      if (oneIn(2) && pending.delete(victim)) clearTimeout(victim);
      if (oneIn(4)) clearTimeout(id);
    }, delay);
    pending.set(id, serial);
  }
  range(1000).forEach(start);
  while (pending.size > 0) await sleep(13);
  equal(faults, []);
});

await test("a shorter timer overtakes a longer one, and an odd delay is the shortest", async () => {
  const order = [];
  const longer = setTimeout(() => order.push("longer"), 60_000);
  const delays = [undefined, -5, NaN, "1", 0.5, 2 ** 31, Infinity];
  for (const delay of delays) setTimeout(() => order.push(delay), delay);
  await sleep(2);
  clearInterval(`${longer}`);
  equal(order, delays);
});

await test("ids are numbers, `this` is the global object, and source text is run", async () => {
  const { promise, resolve } = Promise.withResolvers();
  const id = setTimeout("globalThis.ranText = true");
  setTimeout(function () {
    resolve(this);
  });
  ok(Number.isInteger(id) && id > 0 && (await promise) === globalThis && globalThis.ranText);
  for (const junk of [undefined, null, {}, -1]) clearTimeout(junk);
});

await test("immediates run in order, and one can clear the next", async () => {
  const order = [];
  setImmediate((name) => clearImmediate(doomed, order.push(name)), "first");
  const doomed = setImmediate(() => order.push("doomed"));
  await new Promise(setImmediate);
  equal(order, ["first"]);
  for (const schedule of [setImmediate, queueMicrotask, process.nextTick])
    await throws(() => schedule(1), /^TypeError/);
});

await test("performance counts from this context's start", () => {
  ok(Math.abs(performance.timeOrigin + performance.now() - Date.now()) < 10_000 && performance.now() < 600_000);
});

done();
