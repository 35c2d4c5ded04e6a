import { done, equal, ok, range, receive, startWorker, test, throws } from "../check.mjs";

const { locks } = navigator;
const isFree = (name) => locks.request(name, { ifAvailable: true }, (lock) => lock !== null);

/** Resolves once it has the lock, with the function that releases it and the request's own promise. */
function hold(name, options = {}) {
  return new Promise((held) => {
    const released = locks.request(name, options, () => new Promise((release) => held({ release, released })));
  });
}

await test("a callback gets its lock in a later task, and its result is passed on", async () => {
  for (let i = 0; i < 3; i++) {
    let isCalled = false;
    const result = locks.request("a", (lock) => {
      isCalled = true;
      return [lock instanceof Lock, lock.name, lock.mode];
    });
    await null;
    ok(!isCalled);
    equal(await result, [true, "a", "exclusive"]);
  }
  await throws(() => locks.request("a", () => Promise.reject(new Error("mine"))), /mine/);
  ok(await isFree("a"));
});

await test("requests are granted in their order, and shared ones together", async () => {
  const log = [];
  const use = (name, mode) =>
    locks.request("order", { mode }, async () => {
      log.push(`+${name}`);
      await locks.query();
      await locks.query();
      log.push(`-${name}`);
    });
  await use("0", "exclusive");
  await Promise.all([use("1", "exclusive"), use("2", "shared"), use("3", "shared"), use("4", "exclusive")]);
  equal(log.join(""), "+0-0+1-1+2+3-2-3+4-4");
});

await test("a request can give up, be aborted, or steal", async () => {
  const first = await hold("busy");
  ok(!(await isFree("busy")));
  const aborter = new AbortController();
  const aborted = locks.request("busy", { signal: aborter.signal }, () => ok(false));
  const { held, pending } = await locks.query();
  equal(held, [{ name: "busy", mode: "exclusive", clientId: pending[0].clientId }]);
  aborter.abort(new Error("enough"));
  await throws(() => aborted, /enough/);
  const loss = throws(() => first.released, /AbortError/);
  equal(await locks.request("busy", { steal: true }, () => "mine"), "mine");
  await loss;
  equal(await locks.query(), { held: [], pending: [] });
});

await test("mistakes reject", async () => {
  const request = (...args) => locks.request(...args, () => ok(false));
  await throws(() => request("-a"), /NotSupportedError/);
  await throws(() => request("a", { mode: "both" }), /TypeError: mode/);
  await throws(() => request("a", { steal: true, mode: "shared" }), /NotSupportedError/);
  await throws(() => request("a", { signal: {} }), /TypeError/);
  await throws(() => request("a".repeat(20_000)), /RangeError: .* 16384 bytes/);
  await throws(() => locks.request("a", {}), /TypeError/);
});

await test("a lock that a worker has released is free, though the worker spins", async () => {
  const worker = startWorker(async () => {
    for (let i = 0; i < 3; i++) await navigator.locks.request("kept", () => {});
    await navigator.locks.request("read", { mode: "shared" }, () => {});
    postMessage("released");
    for (;;);
  });
  await receive(worker, 1);
  equal([await isFree("kept"), await isFree("read")], [true, true]);
  worker.terminate();
});

await test("an idle worker keeps its lock until it is terminated", async () => {
  const worker = startWorker(() => navigator.locks.request("leader", () => new Promise(() => postMessage("held"))));
  await receive(worker, 1);
  ok(!(await isFree("leader")));
  worker.terminate();
  await worker.closed;
  ok(await isFree("leader"));
});

await test("workers that count under a lock lose no step", async () => {
  const counter = new Int32Array(new SharedArrayBuffer(4));
  const workers = range(3).map(() =>
    startWorker(() => {
      self.onmessage = async ({ data }) => {
        for (let i = 0; i < 300; i++) {
          await navigator.locks.request("count", async () => {
            const before = data[0];
            if (i % 8 === 0) await new Promise(setImmediate);
            data[0] = before + 1;
          });
        }
        postMessage("done");
      };
    }),
  );
  for (const worker of workers) worker.postMessage(counter);
  await Promise.all(workers.map((worker) => receive(worker, 1)));
  equal(counter[0], 900);
});

await test("a long queue is granted whole, and is too long to list", async () => {
  const first = await hold("crowd");
  const all = Promise.all(range(10_001).map((i) => locks.request("crowd", { mode: "shared" }, () => i)));
  await throws(() => locks.query(), /RangeError: query\(\) lists at most/);
  first.release();
  equal(await all, range(10_001));
});

done();
