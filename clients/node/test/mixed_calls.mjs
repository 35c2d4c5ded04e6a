// Many mixed calls to one live sandbox, for the soak in the tests and in the benchmarks.
import assert from "node:assert/strict";
import { expose } from "bulkhead";

const SOURCE = `
  const plain = ({ n }) => n + 1, later = (n) => host.later(n), hook = (n) => host.visit((m) => m + n), use = (f, n) => f(n);
  async function* count(n) { yield n; yield 1 }
  async function sum(source) { let all = 0; for await (const n of source) all += n; return all }
  const page = (request) => new Response(request.url), fail = (n) => { console.log(n); throw n };
  const hang = () => new Promise((resolve) => { setTimeout(resolve, 1e6); host.started() }), spin = () => { host.started(); for (;;); }`;

const IN_FLIGHT = 16;

/** Gives a function that makes so many more calls, not counting those for callbacks and chunks. */
export async function mixedCalls(runtime) {
  const aborts = [];
  const host = { later: async (n) => n + 1, visit: (visit) => visit(1), started: () => aborts.shift().abort() };
  const sandbox = await runtime.spawn({ live: true, host, onLog() {} });
  await sandbox.load(SOURCE);

  async function* two(n) {
    yield* [n, 1];
  }
  async function interrupted(name, n) {
    const abort = new AbortController();
    aborts.push(abort);
    await assert.rejects(sandbox.callWith({ signal: abort.signal }, name), {
      reason: "terminated",
      isSandboxClosed: false,
    });
    return n + 1;
  }
  async function read(n) {
    let all = 0;
    for await (const chunk of await sandbox.call("count", n)) all += chunk;
    return all;
  }
  /** Each gives one more than it gets. */
  function call(n) {
    if (n % 500 === 0) return interrupted(n % 5000 === 0 ? "spin" : "hang", n);
    if (n % 100 === 1) return sandbox.call("fail", n + 1).catch(({ thrown }) => thrown);
    if (n % 100 === 2) return sandbox.eval(`const cell = ${n}; cell + 1`);
    if (n % 50 === 3)
      return sandbox
        .call("page", new Request(`http://a.test/${n + 1}`))
        .then(async (it) => Number((await it.text()).slice(14)));
    if (n % 20 === 4) return read(n);
    if (n % 20 === 5) return sandbox.call("sum", two(n));
    if (n % 10 === 6) return sandbox.call("hook", n);
    if (n % 10 === 7)
      return sandbox.call(
        "use",
        expose((m) => m + 1),
        n,
      );
    return n % 10 === 8 ? sandbox.call("later", n) : sandbox.call("plain", { n });
  }

  let next = 0;
  return async (count) => {
    const end = next + count;
    const caller = async () => {
      while (next < end) {
        const n = next++;
        assert.equal(await call(n), n + 1);
      }
    };
    await Promise.all(Array.from({ length: IN_FLIGHT }, caller));
    return sandbox;
  };
}
