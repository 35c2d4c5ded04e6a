// The runtime must stay sound wherever a call is interrupted. $ROUNDS and $SEED make a longer or another run.
import assert from "node:assert/strict";
import { test } from "node:test";
import { expose } from "bulkhead";
import { seededRandom, sharedRuntime, spawnerOf } from "./support.mjs";

const spawn = spawnerOf(await sharedRuntime());
const ROUNDS = Number(process.env.ROUNDS ?? 4);

/** Each gives 3. The ports and the emitter serve all calls. */
const WORK = `
  const { port1, port2 } = new MessageChannel(), answers = new Map(), emitter = new (require("events"))();
  port2.onmessage = ({ data }) => port2.postMessage(data);
  port1.onmessage = ({ data }) => { answers.get(data.id)(data.n); answers.delete(data.id) };
  let last = 0;
  const sum = async (source) => { let all = 0; for await (const n of source) all += n; return all };
  const work = {
    webStreams: () => sum(ReadableStream.from([1, 2]).pipeThrough(new TransformStream())),
    nodeStreams: () => sum(require("stream").Readable.from([1, 2]).pipe(new (require("stream").PassThrough)({ objectMode: true }))),
    ports: () => new Promise((resolve) => { answers.set(++last, resolve); port1.postMessage({ id: last, n: 3 }) }),
    imports: async () => (await import("module-" + ++last)).default,
    requires: () => require("common-" + ++last),
    hostCalls: async () => host.echo(1) + await host.later(2),
    hostStreams: () => sum(host.stream()),
    functions: () => host.adder()(2),
    fetches: async () => (await fetch("http://a.test/")).json(),
    timers: () => new Promise((resolve) => setImmediate(() => process.nextTick(() => resolve(3)))),
    events: () => new Promise((resolve) => { emitter.once("n", resolve); emitter.emit("n", 3) }),
    files: async () => { const fs = require("fs/promises"), name = "f" + ++last % 8; await fs.writeFile(name, "3"); return Number(await fs.readFile(name)) },
    clones: () => structuredClone({ n: new Map([[1, 3]]) }).n.get(1),
  };
  Object.assign(globalThis, { work });`;

const options = {
  files: {},
  limits: { memoryMb: 512 },
  modules: (name) => (name.startsWith("common") ? "module.exports = 3" : "export default 3"),
  fetch: () => new Response("3"),
  host: {
    echo: (n) => n,
    later: async (n) => n,
    stream: () => ReadableStream.from([1, 2]),
    adder: () => expose((n) => n + 1),
  },
};

for (const live of [false, true]) {
  test(`interrupted at random moments${live ? ", while live" : ""}`, async (t) => {
    const random = seededRandom(Number(process.env.SEED ?? 1));
    const sandbox = await spawn(t, { ...options, live });
    await sandbox.load(WORK);
    const names = await sandbox.eval("Object.keys(work)");
    for (let round = 0; round < ROUNDS; round++) {
      for (const name of names) {
        const signal = AbortSignal.timeout(1 + Math.floor(6 * random()));
        await assert.rejects(
          sandbox.eval(`for (;;) await work.${name}()`, { signal }),
          { reason: "terminated", isSandboxClosed: false },
          name,
        );
        assert.equal(await sandbox.eval(`work.${name}()`).catch(String), 3, name);
      }
    }
  });

  test(`an interrupted call lets go of its locks, and of no others${live ? ", while live" : ""}`, async (t) => {
    let abort;
    const host = { started: () => abort.abort(), hang: async () => new Promise(() => {}) };
    const sandbox = await spawn(t, { live, host });
    await sandbox.eval("await new Promise((held) => navigator.locks.request('kept', () => new Promise(() => held())))");
    for (const body of [
      "host.started(); for (;;);",
      "host.started(); await new Promise((resolve) => setTimeout(resolve, 1e6))",
      "host.started(); throw new Error('before the interruption is noticed')",
      "const late = host.hang().finally(() => navigator.locks.request('late', host.hang)); host.started(); await late",
    ]) {
      abort = new AbortController();
      const cell = `navigator.locks.request("kept", () => {});
        await navigator.locks.request("mine", async () => { ${body} })`;
      await assert.rejects(sandbox.eval(cell, { signal: abort.signal }), { isSandboxClosed: false });
      const { held, pending } = await sandbox.eval("await navigator.locks.query()");
      assert.deepEqual([held.map(({ name }) => name), pending], [["kept"], []], body);
      assert.equal(await sandbox.eval("await navigator.locks.request('mine', (lock) => lock.name)"), "mine");
    }
  });

  test(`a loop over files does not outlive its interruption${live ? ", while live" : ""}`, async (t) => {
    const abort = new AbortController();
    const sandbox = await spawn(t, { live, files: { a: "a" }, host: { started: () => abort.abort() } });
    const loop = "let n = 0; for (;;) { await require('fs/promises').readFile('a'); if (++n === 3) host.started() }";
    await assert.rejects(sandbox.eval(loop, { signal: abort.signal }), { reason: "terminated" });
    const watch =
      "const before = n; for (let i = 0; i < 50; i++) await require('fs/promises').readFile('a'); n - before";
    assert.ok((await sandbox.eval(watch)) <= 3);
  });
}
