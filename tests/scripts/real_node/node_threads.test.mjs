// `worker_threads`, on processes.
// options: --node
import { createHook } from "node:async_hooks";
import { createSecretKey, randomInt, randomUUID } from "node:crypto";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import {
  BroadcastChannel,
  MessageChannel,
  markAsUncloneable,
  receiveMessageOnPort,
  setEnvironmentData,
  Worker,
} from "node:worker_threads";
import { done, equal, ok, range, test, throws } from "../check.mjs";

/** `body` gets the exports of `worker_threads`, and uses nothing else from outside itself. */
const start = (body, options) => new Worker(`(${body})(require("worker_threads"))`, { eval: true, ...options });
const next = async (worker) => (await once(worker, "message"))[0];
const exitOf = (worker) => new Promise((resolve) => worker.on("exit", resolve));

await test("a worker gets its data, arguments, variables and name", async () => {
  setEnvironmentData("shared", 5);
  const worker = start(
    (threads) => {
      const { workerData, isMainThread, threadName } = threads;
      threads.parentPort.postMessage([
        workerData,
        process.argv.slice(2),
        process.env.A,
        isMainThread,
        threadName,
        threads.getEnvironmentData("shared"),
      ]);
    },
    { workerData: new Map([[1, 2n]]), argv: [1], env: { A: "b" }, name: "first" },
  );
  equal(await next(worker), [new Map([[1, 2n]]), ["1"], "b", false, "first", 5]);
  equal((await worker.closed).reason, "completed");
});

await test("its events come in order, with its own error and code", async () => {
  const worker = start(({ parentPort }) => {
    parentPort.postMessage(1);
    throw Object.assign(new RangeError("bad"), { field: 2 });
  });
  const seen = [];
  for (const name of ["online", "message", "error"])
    worker.on(name, (value) => seen.push([name, value?.field ?? value]));
  equal(
    [await exitOf(worker), seen],
    [
      1,
      [
        ["online", undefined],
        ["message", 1],
        ["error", 2],
      ],
    ],
  );
  equal(await exitOf(start(() => process.exit(7))), 7);
});

await test("terminate stops one that spins", async () => {
  const worker = start(({ parentPort }) => {
    for (parentPort.postMessage(0); ; );
  });
  await next(worker);
  equal(await worker.terminate(), 1);
});

await test("its standard streams can be taken", async () => {
  const worker = start(() => process.stdin.pipe(process.stdout), { stdin: true, stdout: true });
  worker.stdin.end("through");
  equal(await text(worker.stdout), "through");
});

await test("limits and resourceLimits stop it alone", async () => {
  const spinner = start(
    () => {
      for (;;);
    },
    { limits: { cpuMs: 30 } },
  );
  equal([(await once(spinner, "error"))[0].reason, (await spinner.closed).reason], ["cpu", "cpu"]);
  const hoarder = start(
    () => {
      for (const kept = []; ; ) kept.push([kept.length]);
    },
    { resourceLimits: { maxOldGenerationSizeMb: 24 } },
  );
  equal((await once(hoarder, "error"))[0].code, "ERR_WORKER_OUT_OF_MEMORY");
});

await test("memory is shared, and buffers, ports and keys travel", async () => {
  const { port1, port2 } = new MessageChannel();
  const [flag, moved] = [new Int32Array(new SharedArrayBuffer(4)), Uint8Array.of(1, 2)];
  start(
    ({ workerData: { port, flag, moved, key } }) => {
      port.postMessage([moved[1], `${key.export()}`]);
      Atomics.store(flag, 0, 1);
      Atomics.notify(flag, 0);
    },
    {
      workerData: { port: port2, flag, moved, key: createSecretKey("secret", "utf8") },
      transferList: [port2, moved.buffer],
    },
  );
  Atomics.wait(flag, 0, 0);
  equal(
    [receiveMessageOnPort(port1), receiveMessageOnPort(port1), moved.length],
    [{ message: [2, "secret"] }, undefined, 0],
  );
});

await test("a broadcast reaches the tab's workers", async () => {
  const channel = new BroadcastChannel("news");
  const worker = start(({ BroadcastChannel, parentPort }) => {
    const own = new BroadcastChannel("news");
    own.onmessage = ({ data }) => own.close(own.postMessage(data + 1));
    parentPort.postMessage("ready");
  });
  await next(worker);
  channel.postMessage(1);
  equal((await once(channel, "message"))[0].data, 2);
  channel.close();
});

await test("channels of one name in one context hear each other, and nothing from before their time", async () => {
  const [sender, listener, reader] = range(3).map(() => new BroadcastChannel("local"));
  sender.postMessage({ n: 1 });
  const late = new BroadcastChannel("local");
  equal(
    [receiveMessageOnPort(reader), receiveMessageOnPort(late), receiveMessageOnPort(sender)],
    [{ message: { n: 1 } }, undefined, undefined],
  );
  equal((await once(listener, "message"))[0].data, { n: 1 });
  for (const channel of [sender, listener, reader, late]) channel.close();
});

await test("a bad transfer list is refused as Node.js does", async () => {
  const { port1 } = new MessageChannel();
  const broken = { [Symbol.iterator]: () => ({ next: () => 1 }) };
  equal(
    (await throws(() => port1.postMessage(0, { transfer: broken }), /must be an iterable/)).code,
    "ERR_INVALID_ARG_TYPE",
  );
  await throws(() => port1.postMessage(new MessageChannel().port1), /not listed in transferList/);
});

await test("a listener for exit has the last word on the code", async () => {
  const worker = start(() => {
    process.on("exit", () => Object.assign(process, { exitCode: 0 }));
    throw new Error("forgiven");
  });
  equal(await exitOf(worker.on("error", () => {})), 0);
});

await test("its options choose the kind of its code, and bad ones are refused", async () => {
  const source =
    "const kind: string = typeof require; process.getBuiltinModule('worker_threads').parentPort.postMessage(kind)";
  const env = { NODE_OPTIONS: "--input-type=module-typescript" };
  equal(await next(new Worker(source, { eval: true })), "function");
  equal(await next(new Worker(source, { eval: true, env })), "undefined");
  for (const options of [
    { execArgv: ["--title=a"] },
    { execArgv: ["--require"] },
    { env: { NODE_OPTIONS: "--absent" } },
  ]) {
    await throws(() => start(() => {}, options), /invalid/);
  }
});

await test("it tells what it uses, until it has ended", async () => {
  const worker = start(({ parentPort }) => parentPort.once("message", () => process.exit()));
  ok((await worker.cpuUsage()).user > 0);
  ok((await worker.getHeapStatistics()).used_heap_size > 0);
  ok("samples" in JSON.parse(await (await worker.startHeapProfile()).stop()));
  await worker.terminate();
  const spinner = start(({ parentPort }) => {
    for (parentPort.postMessage(0); ; );
  });
  await next(spinner);
  const unanswered = throws(() => spinner.getHeapStatistics(), /not running/);
  await Promise.all([spinner.terminate(), unanswered]);
});

await test("async_hooks learns of workers and ports", async () => {
  const seen = new Map();
  const hook = createHook({ init: (_id, type, _trigger, resource) => seen.set(type, resource) }).enable();
  const worker = start(() => {});
  hook.disable();
  equal([seen.get("WORKER").hasRef(), seen.has("MESSAGEPORT")], [true, true]);
  await exitOf(worker);
});

await test("a port that its listener closes gives what had come, and then cannot travel", async () => {
  const { port1, port2 } = new MessageChannel();
  const seen = [];
  port1.on("message", (value) => port1.close(void seen.push(value)));
  for (const value of [1, 2]) port2.postMessage(value);
  await once(port1, "close");
  equal(seen, [1, 2]);
  await throws(() => structuredClone(0, { transfer: [port1] }), /already detached/);
});

await test("what is marked as uncloneable is not cloned", async () => {
  const response = new Response();
  markAsUncloneable(response);
  await throws(() => structuredClone(response), /Cannot clone/);
});

await test("no two share a random number or a clock's origin", async () => {
  randomUUID();
  randomInt(2);
  const draw = ({ parentPort }) => {
    const crypto = require("node:crypto");
    const inContext = require("node:vm").runInNewContext("Math.random()");
    const key = crypto.generateKeyPairSync("ed25519").publicKey.export({ format: "jwk" }).x;
    const ticket = require("node:tls").createServer().getTicketKeys().toString("hex");
    parentPort.postMessage([
      performance.timeOrigin,
      crypto.randomUUID(),
      crypto.randomInt(2 ** 47),
      Math.random(),
      inContext,
      key,
      ticket,
      process.pid,
    ]);
  };
  const before = Date.now();
  const draws = await Promise.all(range(4).map(() => next(start(draw))));
  equal(new Set(draws.flatMap((drawn) => drawn.slice(1))).size, 4 * 7);
  ok(draws.every(([origin]) => origin >= before - 1));
});

done();
