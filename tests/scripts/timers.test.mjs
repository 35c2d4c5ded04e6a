import { done, equal, ok, sleep, test } from "./check.mjs";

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
  await sleep(10);
  equal(count, 3);
});

done();
