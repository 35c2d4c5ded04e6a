// Large programs that run once, so that much of their time goes on compiling.
import { readFileSync } from "node:fs";
import { parse } from "acorn";
import typescript from "typescript-6";
import { expect, report } from "./support.mjs";

const source = readFileSync(new URL("../generated/documents/script.js", import.meta.url), "utf8");

for (const [name, times, run] of [
  ["parse 100 kB with Acorn, 20 times", 20, () => parse(source, { ecmaVersion: "latest", sourceType: "module" }).end],
  ["compile 100 kB with TypeScript, 5 times", 5, () => typescript.transpile(source).length],
]) {
  const start = performance.now();
  for (let i = 0; i < times; i++) expect(run() > source.length / 2);
  report(name, performance.now() - start, "ms");
}
