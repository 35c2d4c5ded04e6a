// The first import of large packages, from the project's node_modules.
import { expect, report } from "./support.mjs";

for (const [name, check] of [
  ["zod", (zod) => zod.string().safeParse("text").success],
  ["lodash", (lodash) => lodash.default.sum([1, 2]) === 3],
]) {
  const start = performance.now();
  expect(check(await import(name)));
  report(`import ${name}`, performance.now() - start, "ms");
}
