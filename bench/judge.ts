// The time that examples/judge takes for a class whose submissions do next to no work.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { formatNumber, printRow, root, run } from "./support.ts";

const [SUBMISSIONS, TESTS] = [200, 10];

export async function judge(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "bulkhead-bench-"));
  const tests = join(folder, "tests");
  mkdirSync(tests);
  for (let i = 0; i < TESTS; i++) {
    writeFileSync(join(tests, `${i}.in`), `${i}\n`);
    writeFileSync(join(tests, `${i}.out`), `${2 * i}\n`);
  }
  const scripts = Array.from({ length: SUBMISSIONS }, (_, i) => join(folder, `${i}.js`));
  for (const path of scripts) writeFileSync(path, `console.log(2 * require("fs").readFileSync(0, "utf8")); // ${path}`);

  for (const options of [[], ["--node"]]) {
    let accepted = 0;
    const start = performance.now();
    await run([process.execPath, join(root, "examples/judge/judge.mjs"), ...options, tests, ...scripts], (line) => {
      if (line.endsWith("accepted")) accepted++;
    });
    const seconds = accepted === SUBMISSIONS ? (performance.now() - start) / 1000 : Number.NaN;
    printRow(
      `judging ${SUBMISSIONS} submissions against ${TESTS} inputs ${[...options, "(s)"].join(" ")}`,
      formatNumber(seconds),
    );
  }
  rmSync(folder, { recursive: true });
}
