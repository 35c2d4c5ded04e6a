// An HTTP server runs $SCRIPTS scripts, a tenth of them loops, bombs and crashes.
import assert from "node:assert/strict";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { folder, startServer } from "./support.mjs";

const SCRIPTS = Number(process.env.SCRIPTS ?? 10_000);
const CLIENTS = 4;
const MB = 2 ** 20;

const stopped = (reason) => ({ reason, name: "SandboxError" });
const BAD = [
  ["for (;;);", { cpuMs: 5 }, stopped("cpu")],
  ["for (;;) await null", { cpuMs: 5 }, stopped("cpu")],
  ["/(a+)+$/.test('a'.repeat(99) + '!')", { cpuMs: 5 }, stopped("cpu")],
  ["Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)", { wallMs: 10 }, stopped("timeout")],
  ["for (const all = []; ; ) all.push(new Array(1e5).fill(0))", { memoryMb: 8 }, stopped("memory")],
  ["for (const all = []; ; ) all.push(new Uint8Array(1e7).fill(1))", { memoryMb: 8 }, stopped("memory")],
  ["for (;;) console.log('x'.repeat(1e4))", {}, stopped("output")],
  ["(function again() { again() })()", {}, { reason: "error", name: "RangeError" }],
  ["null.property", {}, { reason: "error", name: "TypeError" }],
  ["await host.crash(); for (;;);", {}, stopped("crashed")],
  ["process.exit(7)", {}, stopped("error")],
];

function script(n) {
  if (n % 10 === 9) return BAD[Math.floor(n / 10) % BAD.length];
  const code = `globalThis.runs = (globalThis.runs ?? 0) + 1; return [runs, await host.double(${n})]`;
  return [code, {}, { value: [1, 2 * n] }];
}

test("every request is answered rightly, with the server's memory and descriptors flat", async (t) => {
  const { url } = await startServer(
    t,
    "--expose-gc",
    "--max-semi-space-size=2",
    join(folder, "test/script_server.mjs"),
  );
  const agent = new Agent({ keepAlive: true });
  t.after(() => agent.destroy());
  const send = async (method, body) => json((await once(request(url, { method, agent }).end(body), "response"))[0]);

  let next = 0;
  async function runUpTo(end) {
    const client = async () => {
      while (next < end) {
        const [code, limits, expected] = script(next++);
        assert.deepEqual(await send("POST", JSON.stringify([code, limits])), expected, code);
      }
    };
    await Promise.all(Array.from({ length: CLIENTS }, client));
    return send("GET");
  }

  const early = await runUpTo(SCRIPTS * 0.3);
  const late = await runUpTo(SCRIPTS);
  t.diagnostic(JSON.stringify({ early, late }));
  assert.equal(late.descriptors, early.descriptors);
  // A short run ends while V8 is still compiling the server.
  if (SCRIPTS < 10_000) return;
  assert.ok(late.heapUsed - early.heapUsed < 1 * MB, "the heap has grown");
  assert.ok(late.rss - early.rss < 10 * MB, "the process has grown");
});
