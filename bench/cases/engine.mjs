// Work inside one context.
import { expect, report } from "./support.mjs";

async function time(name, work) {
  const start = performance.now();
  await work();
  report(name, performance.now() - start, "ms");
}

await time("set and fire 300,000 timers", async () => {
  const after = (_, i) => new Promise((resolve) => setTimeout(resolve, i % 10, i));
  expect((await Promise.all(Array.from({ length: 300_000 }, after))).at(-1) === 299_999);
});

await time("build trees, count words and sort", () => {
  const grow = (depth) => (depth === 0 ? [] : [grow(depth - 1), grow(depth - 1)]);
  const count = (tree) => tree.reduce((sum, branch) => sum + count(branch), 1);
  const lasting = grow(17);
  for (let i = 0; i < 200; i++) expect(count(grow(14)) === 2 ** 15 - 1);
  const seen = new Map();
  for (let i = 0; i < 1e6; i++) seen.set(`word${i % 40_000}`, (seen.get(`word${i % 40_000}`) ?? 0) + 1);
  const sorted = Array.from({ length: 5e5 }, (_, i) => (i * 7919) % 500_009).sort((a, b) => a - b);
  expect(count(lasting) === 2 ** 18 - 1 && seen.get("word7") === 25 && sorted[0] === 0);
});
