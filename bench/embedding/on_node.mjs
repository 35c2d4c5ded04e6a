// Sandboxes with `node: true`, beside those of the web kind and beside Node.js's own threads.
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { start } from "../../clients/node/dist/index.js";
import { expect, percentile, sleep } from "../cases/support.mjs";
import { formatNumber, printHeading, printRow } from "../support.ts";

const JOB = `const packed = require("zlib").gzipSync("text ".repeat(2000));
  return require("crypto").createHash("sha256").update(packed).digest("hex").length`;

const runtime = await start();

/** Each gives its result, and a function that ends it. */
const inSandbox = (node, source) => async () => {
  const sandbox = await runtime.spawn({ node });
  return [await sandbox.run(source), () => sandbox.close()];
};
async function inThread() {
  const worker = new Worker(`require("worker_threads").parentPort.postMessage((() => { ${JOB} })())`, { eval: true });
  return [(await once(worker, "message"))[0], () => worker.terminate()];
}

/** The median time from the start to the result, taking the two in turn. */
async function compare(name, ...jobs) {
  const times = jobs.map(() => []);
  for (let i = 0; i < 60; i++) {
    for (const [j, job] of jobs.entries()) {
      await sleep(10);
      const begin = performance.now();
      const [result, end] = await job();
      times[j].push(performance.now() - begin);
      expect(result === 64);
      await end();
    }
  }
  const [other, ours] = times.map((list) => percentile(list.slice(10), 50));
  printRow(name, formatNumber(other), formatNumber(ours), `${(other / ours).toFixed(2)}x`);
}

printHeading("", "The other", "`node: true`", "Lead");
await compare(
  "a fresh sandbox, beside one of the web kind (ms)",
  inSandbox(false, "return 64"),
  inSandbox(true, "return 64"),
);
await compare("a job with `crypto` and `zlib`, beside a Node.js thread (ms)", inThread, inSandbox(true, JOB));
await runtime.close();
