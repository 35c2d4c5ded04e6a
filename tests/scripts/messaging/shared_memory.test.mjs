import { done, equal, ok, once, range, receive, sleep, startWorker, test, throws } from "../check.mjs";

const sharedCells = (Cells = Int32Array) => new Cells(new SharedArrayBuffer(64));

/** Answers with what `Atomics.wait` or `Atomics.waitAsync` gave. */
function startWaiter(method, ...args) {
  const worker = startWorker(() => {
    self.onmessage = async ({ data: [method, args] }) => {
      const result = Atomics[method](...args);
      postMessage(method === "wait" ? result : await result.value);
      close();
    };
  });
  worker.postMessage([method, args]);
  return receive(worker, 1).then(([result]) => result);
}

/** Notifies until somebody was there to be woken. */
async function wakeOne(cells, index) {
  while (Atomics.notify(cells, index, 1) === 0) await sleep(1);
}

await test("a SharedArrayBuffer has the standard's shape", async () => {
  class Sub extends SharedArrayBuffer {}
  const buffer = new Sub(10);
  ok(buffer instanceof Sub && buffer.slice(2) instanceof Sub && !(buffer instanceof ArrayBuffer));
  equal([buffer.byteLength, buffer.growable, `${buffer}`], [10, false, "[object SharedArrayBuffer]"]);
  equal([new SharedArrayBuffer().byteLength, SharedArrayBuffer.name], [0, "SharedArrayBuffer"]);
  ok(new SharedArrayBuffer(0).constructor === SharedArrayBuffer && crossOriginIsolated);
  for (const length of [-1, Infinity, 2 ** 53]) await throws(() => new SharedArrayBuffer(length), /^RangeError/);
  await throws(() => SharedArrayBuffer.call(undefined, 1), /^TypeError/);
});

await test("memory is one, however often and whichever way it is sent", async () => {
  const cells = sharedCells().fill(3);
  const local = structuredClone(cells);
  const worker = startWorker(() => {
    self.onmessage = ({ data }) => postMessage([data, data.length > 0 && Atomics.add(data, 0, 1)]);
  });
  for (const view of [cells, cells.subarray(0, 1), new Int32Array(new SharedArrayBuffer(0))]) worker.postMessage(view);
  const [[back, first], [, second], [empty]] = await receive(worker, 3);
  back[1] = 8;
  equal([first, second, local[0], local[1], empty.length], [3, 4, 5, 8, 0]);
  worker.terminate();
});

await test("memory outlives the worker that made it", async () => {
  const worker = startWorker(() => postMessage(new Int32Array(new SharedArrayBuffer(1 << 20)).fill(4)));
  const [[cells]] = await Promise.all([receive(worker, 1), worker.closed]);
  equal(cells.at(-1), 4);
});

for (const [Cells, value, other] of [
  [Int32Array, -5, 5],
  [BigInt64Array, -(2n ** 40n), 2n ** 41n],
]) {
  await test(`${Cells.name}: a wait compares first, and times out`, async () => {
    const cells = sharedCells(Cells).fill(value);
    const start = performance.now();
    equal([Atomics.wait(cells, 1, other), Atomics.wait(cells, 1, value, 10)], ["not-equal", "timed-out"]);
    ok(performance.now() - start >= 10);
    equal(Atomics.waitAsync(cells, 1, other), { async: false, value: "not-equal" });
    equal(Atomics.waitAsync(cells, 1, value, 0), { async: false, value: "timed-out" });
    equal(await Atomics.waitAsync(cells, 1, value, 2).value, "timed-out");
    equal(Atomics.notify(cells, 1), 0);
  });

  for (const method of ["wait", "waitAsync"]) {
    await test(`${Cells.name}: notify wakes another process from ${method}, by address`, async () => {
      const cells = sharedCells(Cells).fill(value);
      const results = range(2).map(() => startWaiter(method, cells.subarray(2), 1, value));
      await wakeOne(cells, 3);
      equal([Atomics.notify(cells, 1), Atomics.notify(cells, 3, 0)], [0, 0]);
      await wakeOne(cells, 3);
      equal(await Promise.all(results), ["ok", "ok"]);
    });
  }
}

await test("waitAsync wakes in order, and as many as were asked for", async () => {
  const cells = sharedCells();
  const woken = [];
  const waits = range(5).map((i) => Atomics.waitAsync(cells, 0, 0, 60_000).value.then(() => woken.push(i)));
  equal(Atomics.notify(cells, 0, 2), 2);
  await waits[1];
  equal(woken, [0, 1]);
  equal(Atomics.notify(cells, 0), 3);
  await Promise.all(waits);
  equal(woken, range(5));
});

await test("a waiter that was killed is not counted", async () => {
  const cells = sharedCells();
  const worker = startWorker(() => {
    self.onmessage = ({ data }) => {
      Atomics.waitAsync(data, 0, 0);
      postMessage("parked");
      Atomics.wait(data, 0, 0);
    };
  });
  worker.postMessage(cells);
  await once(worker, "message");
  worker.terminate();
  await worker.closed;
  equal(Atomics.notify(cells, 0), 0);
});

await test("a lock made of wait, waitAsync and notify loses no step", async () => {
  const cells = sharedCells();
  const workers = ["wait", "wait", "waitAsync", "waitAsync"].map((method) => {
    const worker = startWorker(() => {
      self.onmessage = async ({ data: [method, cells] }) => {
        for (let i = 0; i < 500; i++) {
          while (Atomics.exchange(cells, 0, 1) === 1) await Atomics[method](cells, 0, 1).value;
          const seen = cells[1];
          if (i % 50 === 0) Atomics.wait(cells, 2, 0, 0.2);
          cells[1] = seen + 1;
          Atomics.store(cells, 0, 0);
          Atomics.notify(cells, 0, 1);
        }
        close();
      };
    });
    worker.postMessage([method, cells]);
    return worker.closed;
  });
  await Promise.all(workers);
  equal(cells[1], 2000);
});

await test("after a long run of quick waits, one still sleeps until it is notified or times out", async () => {
  const cells = sharedCells();
  const worker = startWorker(() => {
    self.onmessage = ({ data: cells }) => {
      for (let turn = 0; turn < 4000; turn += 2) {
        while (Atomics.load(cells, 0) === turn) Atomics.wait(cells, 0, turn);
        Atomics.add(cells, 0, 1);
        Atomics.notify(cells, 0);
      }
      postMessage([Atomics.wait(cells, 1, 0), Atomics.wait(cells, 1, 0, 1)]);
    };
  });
  worker.postMessage(cells);
  for (let turn = 1; turn < 4000; turn += 2) {
    Atomics.add(cells, 0, 1);
    Atomics.notify(cells, 0);
    while (Atomics.load(cells, 0) === turn) Atomics.wait(cells, 0, turn);
  }
  await wakeOne(cells, 1);
  equal([cells[0], ...(await receive(worker, 1))], [4000, ["ok", "timed-out"]]);
  worker.terminate();
});

await test("memory that cannot leave its context can still be waited on", async () => {
  const cells = new Int32Array(new SharedArrayBuffer(8, { maxByteLength: 16 }));
  equal(await Atomics.waitAsync(cells, 0, 0, 2).value, "timed-out");
  const { value } = Atomics.waitAsync(cells, 0, 0);
  equal([Atomics.notify(cells, 0), await value], [1, "ok"]);
});

await test("wrong arguments throw as the standard says", async () => {
  for (const method of [Atomics.wait, Atomics.waitAsync]) {
    await throws(() => method(new Int32Array(4), 0, 0, 0), /^TypeError/);
    await throws(() => method(sharedCells(Uint32Array), 0, 0, 0), /^TypeError/);
    await throws(() => method(sharedCells(BigInt64Array), 0, 0, 0), /^TypeError/);
    await throws(() => method(sharedCells(), 0, 0n, 0), /^TypeError/);
    for (const index of [-1, 16, Infinity]) await throws(() => method(sharedCells(), index, 0, 0), /^RangeError/);
  }
  equal(Atomics.notify(new Int32Array(4), 0), 0);
});

done();
