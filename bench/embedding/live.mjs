// Cells, callbacks, streams and live sandboxes from Node.js, which have no peer: `live.mjs [PART...]`.

import { start } from "../../clients/node/dist/index.js";
import { mixedCalls } from "../../clients/node/test/mixed_calls.mjs";
import { expect, percentile, sleep, timeSteps } from "../cases/support.mjs";
import { familyOf, memoryOf } from "../processes.ts";
import { formatNumber, printHeading, printRow } from "../support.ts";

const runtime = await start({ maxSandboxes: 1024 });
const print = (name, ...values) => printRow(name, values.map(formatNumber).join("; "));
/** In MB. */
const memory = () => [[process.pid], familyOf(runtime.pid)].map((pids) => memoryOf(pids) / 1000);

async function firstCell(code) {
  const times = [];
  for (let i = 0; i < 30; i++) {
    const sandbox = await runtime.spawn();
    const begin = performance.now();
    expect((await sandbox.eval(code)) === 12);
    times.push(performance.now() - begin);
    await sandbox.close();
  }
  return percentile(times, 50);
}

const parts = {
  async cells() {
    const sandbox = await runtime.spawn();
    const cell = (type) => async (n) => expect((await sandbox.eval(`const n${type} = ${n}; n + 1`)) === n + 1);
    print("a cell (µs)", 1000 * (await timeSteps(cell(""))));
    print("a cell of TypeScript (µs)", 1000 * (await timeSteps(cell(": number"))));
    await sandbox.close();
    print("the first cell in a fresh sandbox (ms)", await firstCell("const n = 3; n * 4"));
    print("the same in TypeScript (ms)", await firstCell("const n: number = 3; n * 4"));
  },

  async callbacks() {
    const sandbox = await runtime.spawn({ live: true });
    const next = await sandbox.run("return globalThis.next = (n) => n + 1");
    print(
      "a call to a live sandbox (µs)",
      1000 * (await timeSteps(async (n) => expect((await sandbox.call("next", n)) === n + 1))),
    );
    print("a callback (µs)", 1000 * (await timeSteps(async (n) => expect((await next(n)) === n + 1))));
    await sandbox.close();
  },

  async streams() {
    const sandbox = await runtime.spawn({ live: true });
    await sandbox.load("const pass = (stream) => stream.pipeThrough(new TransformStream())");
    const chunk = new Uint8Array(1e5).fill(1);
    let [left, bytes, early] = [1e4, 0];
    const source = new ReadableStream({ pull: (sink) => (left-- > 0 ? sink.enqueue(chunk) : sink.close()) });
    const begin = performance.now();
    for await (const { length } of await sandbox.call("pass", source)) {
      bytes += length;
      if (bytes === 2e8) early = memory();
    }
    expect(bytes === 1e9);
    print("1 GB through a sandbox and back (s)", (performance.now() - begin) / 1000);
    print("memory of the host and of all else, after 0.2 GB (MB)", ...early);
    print("the same after 1 GB (MB)", ...memory());
    await sandbox.close();
  },

  async idle() {
    const all = await Promise.all(Array.from({ length: 1000 }, () => runtime.spawn({ live: true })));
    await Promise.all(all.map((sandbox) => sandbox.run("")));
    const cpuMs = async () => (await Promise.all(all.map((it) => it.usage()))).reduce((sum, it) => sum + it.cpuMs, 0);
    await sleep(500);
    const before = await cpuMs();
    await sleep(1000);
    print("CPU time of 1,000 idle live sandboxes (ms a second)", (await cpuMs()) - before);
    await Promise.all(all.map((sandbox) => sandbox.close()));
  },

  async soak() {
    const makeCalls = await mixedCalls(runtime);
    // Garbage comes and goes on both sides, so a leak shows in the lowest figure of each stretch.
    for (let quarter = 1; quarter <= 4; quarter++) {
      const [host, sandbox] = [[], []];
      for (let i = 0; i < 125; i++) {
        sandbox.push((await (await makeCalls(2000)).run("return process.memoryUsage().heapUsed")) / 1e6);
        host.push(process.memoryUsage().heapUsed / 1e6);
      }
      const name = `mixed calls, up to ${formatNumber(quarter * 250_000)}: least heap of the host and of the sandbox (MB)`;
      print(name, Math.min(...host), Math.min(...sandbox));
    }
  },
};

printHeading("", "Bulkhead");
for (const part of process.argv.slice(2)) await parts[part]();
await runtime.close();
