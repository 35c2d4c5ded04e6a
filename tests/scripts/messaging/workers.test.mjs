import { done, equal, ok, once, range, receive, sleep, startWorker, test, throws } from "../check.mjs";

const classic = (source, options) => new Worker(`data:text/javascript,${encodeURIComponent(source)}`, options);

/** The next `error` event, marked as handled. */
function nextError(worker) {
  worker.addEventListener("error", (event) => event.preventDefault(), { once: true });
  return once(worker, "error");
}

await test("a worker's global scope is what libraries look for", async () => {
  const source = `postMessage([self === globalThis && this === self, self instanceof DedicatedWorkerGlobalScope,
    self instanceof WorkerGlobalScope, self instanceof EventTarget, "" + self, typeof importScripts, typeof window,
    typeof document, name, onmessage, location.protocol, navigator.hardwareConcurrency])`;
  equal(await receive(classic(source, { name: "é" }), 1), [
    [
      true,
      true,
      true,
      true,
      "[object DedicatedWorkerGlobalScope]",
      "function",
      "undefined",
      "undefined",
      "é",
      null,
      "data:",
      navigator.hardwareConcurrency,
    ],
  ]);
  ok(navigator.hardwareConcurrency >= 1 && typeof postMessage === "undefined" && location.href === import.meta.url);
});

await test("a classic worker is a sloppy script with global declarations", async () => {
  const worker = classic(`var a = 1; function b() {} c = 3; importScripts("data:,var d = a + c");
    addEventListener("message", function () { postMessage([self.a, typeof self.b, self.d, this === self]); });`);
  worker.postMessage(0);
  equal(await receive(worker, 1), [[1, "function", 4, true]]);
  worker.terminate();
});

await test("`var onmessage` at the top of a classic worker sets the handler", async () => {
  const worker = classic("var onmessage = function (event) { postMessage(event.data); };");
  worker.postMessage("heard");
  equal(await receive(worker, 1), ["heard"]);
  worker.terminate();
});

await test("a data: URL may be base64, or very long", async () => {
  const base64 = new Uint8Array([..."postMessage('a+b')"].map((letter) => letter.charCodeAt(0))).toBase64();
  equal(await receive(new Worker(`data:text/javascript;base64,${base64}`), 1), ["a+b"]);
  equal(await receive(classic(`postMessage("${"x".repeat(2_000_000)}".length)`), 1), [2_000_000]);
});

await test("wrong arguments throw at once", async () => {
  await throws(() => new Worker(), /^TypeError/);
  await throws(() => new Worker("http://["), /^SyntaxError/);
  await throws(() => classic("", { type: "esm" }), /^TypeError.*"module"/);
  await throws(() => classic("", { limits: { cpu: 5 } }), /^TypeError.*cpuMs/);
  await throws(() => classic("", { limits: { outputBytes: 5 } }), /^TypeError.*cpuMs.*memoryMb/);
  await throws(() => classic("", { limits: { cpuMs: "5" } }), /^TypeError.*cpuMs/);
  for (const wallMs of [0, -1, NaN]) await throws(() => classic("", { limits: { wallMs } }), /^RangeError.*wallMs/);
  equal((await classic("", { limits: { cpuMs: 1e300, wallMs: 1e300, memoryMb: 1e300 } }).closed).reason, "completed");
});

await test("messages wait for the first listener", async () => {
  const worker = startWorker(async () => {
    const gate = new BroadcastChannel("all posted");
    postMessage("waiting");
    await new Promise((resolve) => (gate.onmessage = resolve));
    self.onmessage = ({ data }) => postMessage(data);
  });
  for (const i of range(100)) worker.postMessage(i);
  await once(worker, "message");
  new BroadcastChannel("all posted").postMessage(0);
  equal(await receive(worker, 100), range(100));
  worker.terminate();
});

await test("closed resolves after the last message, with the usage", async () => {
  const worker = classic("for (let i = 0; i < 20000; i++) postMessage(i);");
  let count = 0;
  worker.onmessage = () => count++;
  const outcome = await worker.closed;
  equal(
    [count, outcome.reason, Object.keys(outcome)],
    [20000, "completed", ["reason", "cpuMs", "wallMs", "peakBytes"]],
  );
  ok(outcome.cpuMs > 0 && outcome.wallMs > 0 && outcome.peakBytes > 0);
  worker.postMessage("to nobody");
  worker.terminate();
  equal(await worker.closed, outcome);
});

await test("a worker completes when its last listener, timer or worker has gone", async () => {
  const sources = [
    "addEventListener('message', () => postMessage('last'), { once: true })",
    "onmessage = () => { onmessage = null; postMessage('last'); }",
    "setTimeout(() => postMessage('last'), 5)",
    "new Worker('data:,setTimeout(() => postMessage(0), 5)').onmessage = () => postMessage('last')",
    "Atomics.waitAsync(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5).value.then(() => postMessage('last'))",
  ];
  for (const source of sources) {
    const worker = classic(source);
    worker.postMessage(0);
    const [[last], { reason }] = await Promise.all([receive(worker, 1), worker.closed]);
    equal([last, reason], ["last", "completed"]);
  }
});

await test("close() lets the task and its microtasks finish, and nothing else", async () => {
  const worker = classic(`onmessage = () => {
    setTimeout(() => postMessage("timer")); setImmediate(() => postMessage("immediate"));
    close(); postMessage("task"); queueMicrotask(() => postMessage("microtask")); }`);
  const heard = [];
  worker.onmessage = ({ data }) => heard.push(data);
  worker.postMessage(1);
  worker.postMessage(2);
  equal([(await worker.closed).reason, heard], ["completed", ["task", "microtask"]]);
});

await test("terminate() works at once, and drops what was on its way", async () => {
  const workers = range(30).map(() => classic("for (;;);"));
  for (const worker of workers) worker.terminate();
  for (const worker of workers) equal((await worker.closed).reason, "terminated");

  const flooder = classic("for (let i = 0; i < 5000; i++) postMessage(i); for (;;);");
  let count = 0;
  flooder.onmessage = () => ++count === 100 && flooder.terminate();
  equal([(await flooder.closed).reason, count], ["terminated", 100]);
});

await test("a worker's workers end with it, and their ports close", async () => {
  const inner = "onmessage = ({ ports }) => { ports[0].postMessage(0); for (;;); }";
  const worker = classic(`onmessage = ({ ports }) => new Worker("data:,${inner}").postMessage(0, ports)`);
  const { port1, port2 } = new MessageChannel();
  worker.postMessage(0, [port2]);
  await receive(port1, 1);
  worker.terminate();
  await once(port1, "close");
});

await test("an error reaches the owner with its place, and both go on", async () => {
  const worker = classic(
    `onmessage = ({ data }) => {\n  if (data) throw new RangeError(data);\n  postMessage("on"); }`,
  );
  worker.postMessage("bad");
  worker.postMessage("");
  const [event, after] = await Promise.all([nextError(worker), receive(worker, 1)]);
  ok(event instanceof ErrorEvent && event.error instanceof RangeError && event.filename.startsWith("data:"));
  equal([event.message, event.lineno, after], ["Uncaught RangeError: bad", 2, ["on"]]);
  worker.terminate();
});

await test("a rejection, or a value that cannot be cloned, is reported too", async () => {
  equal((await nextError(classic("Promise.reject(7)"))).error, 7);
  const { message, error } = await nextError(classic("throw function named() {}"));
  ok(message.includes("named") && error === null);
});

await test("a worker that handles its own error keeps it", async () => {
  const worker = classic(`onerror = (message, file, line) => !postMessage([message, line]);
    onunhandledrejection = (event) => event.preventDefault(postMessage(event.reason));
    setTimeout(() => Promise.reject("later")); throw "first";`);
  worker.onerror = () => ok(false, "the error came through");
  equal(await receive(worker, 2), [["Uncaught 'first'", 3], "later"]);
  equal((await worker.closed).reason, "completed");
});

await test("an error that nobody handles climbs from owner to owner", async () => {
  const worker = classic(`new Worker("data:,throw new Error('deep')")`);
  equal((await nextError(worker)).message, "Uncaught Error: deep");
});

await test("a script that does not load fires error once, and closed says so", async () => {
  for (const [start, pattern] of [
    [() => new Worker("missing.js"), /missing\.js/],
    [() => classic("let let"), /SyntaxError/],
    [() => classic("import './missing.js'", { type: "module" }), /missing\.js/],
    [() => classic("await new Promise(() => {})", { type: "module" }), /never settle/],
  ]) {
    const worker = start();
    const { message } = await nextError(worker);
    ok(pattern.test(message), message);
    equal((await worker.closed).reason, "error");
  }
});

await test("each worker has its own random numbers", async () => {
  const numbers = await Promise.all(range(10).map(() => receive(classic("postMessage(Math.random())"), 1)));
  equal(new Set(numbers.flat()).size, 10);
});

await test("workers nest twenty deep", async () => {
  const source = `if (name.length === 20) postMessage(0);
    else new Worker(location.href, { name: name + "x" }).onmessage = ({ data }) => postMessage(data + 1);`;
  equal(await receive(classic(source), 1), [20]);
});

await test("a worker that spins delays neither timers nor other workers", async () => {
  const spinner = classic("postMessage(0); for (;;);");
  await once(spinner, "message");
  await sleep(2);
  equal(await receive(classic("postMessage('free')"), 1), ["free"]);
  spinner.terminate();
});

await test("each message of a backlog is a task of its own, whatever the one before has done", async () => {
  const worker = startWorker(async () => {
    const log = [];
    self.onerror = (message) => log.push(message.match(/\w+ \d+$/)[0]) > 0;
    self.onunhandledrejection = (event) => event.preventDefault(log.push(event.reason));
    const { data: cell } = await new Promise((resolve) => (self.onmessage = resolve));
    Atomics.wait(cell, 0, 0);
    const fail = (what) => {
      throw new Error(what);
    };
    self.onmessage = ({ data, ports }) => {
      if (data === "end") return postMessage(log);
      log.push(`message ${data} ${ports.length}`);
      queueMicrotask(() => (data % 5 ? log.push(`microtask ${data}`) : fail(`microtask ${data}`)));
      process.nextTick(() => (data % 7 ? log.push(`tick ${data}`) : fail(`tick ${data}`)));
      if (data % 3 === 0) Promise.reject(`rejection ${data}`);
      if (data % 11 === 0) fail(`listener ${data}`);
    };
  });
  const cell = new Int32Array(new SharedArrayBuffer(4));
  worker.postMessage(cell);
  const expected = range(300).flatMap((i) => {
    const ports = i % 100 === 50 ? [new MessageChannel().port1] : [];
    worker.postMessage(i, ports);
    const listener = [`message ${i} ${ports.length}`, i % 11 === 0 && `listener ${i}`];
    return [...listener, `tick ${i}`, `microtask ${i}`, i % 3 === 0 && `rejection ${i}`].filter(Boolean);
  });
  worker.postMessage("end");
  Atomics.store(cell, 0, 1);
  Atomics.notify(cell, 0);
  equal((await receive(worker, 1))[0], expected);
  worker.terminate();
});

await test("a backlog of every kind of value keeps its order, and no event is older than its message", async () => {
  const worker = startWorker(() => {
    const kinds = [(i) => i, (i) => ({ i }), (i) => new Error(i), (i) => `${i}`.padEnd(5000), (i) => [i, "€"]];
    for (let i = 0; i < 5000; i++) {
      postMessage([performance.timeOrigin + performance.now(), kinds[i % 50 < 45 ? i % 2 : i % 5](i)]);
    }
  });
  const numbers = [];
  let last = 0;
  worker.onmessage = ({ data: [postedAt, value], timeStamp }) => {
    // The two origins come from the wall clock, at different moments.
    ok(timeStamp >= last && timeStamp <= performance.now() && performance.timeOrigin + timeStamp > postedAt - 1);
    last = timeStamp;
    numbers.push(Number.parseInt(value.i ?? value.message ?? value, 10));
  };
  await worker.closed;
  equal(numbers, range(5000));
});

await test("a port that is sent away in the midst of a backlog takes the rest along", async () => {
  const { port1, port2 } = new MessageChannel();
  const sender = startWorker(() => {
    self.onmessage = ({ ports: [port] }) => {
      for (let i = 0; i < 200; i++) port.postMessage({ i });
      postMessage("sent");
    };
  });
  sender.postMessage(null, [port2]);
  await once(sender, "message");
  const heard = [];
  const moved = await new Promise((resolve) => {
    port1.onmessage = ({ data }) =>
      heard.push(data.i) === 110 && resolve(structuredClone(port1, { transfer: [port1] }));
  });
  equal([...heard, ...(await receive(moved, 90)).map(({ i }) => i)], range(200));
  sender.terminate();
});

done();
