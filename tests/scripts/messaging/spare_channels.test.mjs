// A channel for each call. After a few calls these are spares that are used again, which no script may be able to tell.
// options: --memory 1G
import { done, equal, ok, once, range, receive, sleep, startWorker, test } from "../check.mjs";
import { seeded } from "../random.mjs";

function serve() {
  const kept = [];
  const orders = {
    answer(port, values) {
      for (const value of values) port.postMessage(value);
      port.close();
    },
    echo(port) {
      port.onmessage = ({ data, ports }) => port.postMessage(data, ports);
      port.onclose = () => port.close();
    },
    count(port, id) {
      let count = 0;
      port.onmessage = () => count++;
      port.onclose = () => postMessage([id, count], port.close());
    },
    giveBack: (port) => postMessage(null, [port]),
    keep: (port) => kept.push(port),
    exit(port) {
      port.postMessage("last words");
      process.exit(0);
    },
    closeAndBlock(port, cell) {
      port.close();
      Atomics.store(cell, 0, 1);
      Atomics.wait(cell, 0, 1);
    },
  };
  self.onmessage = ({ data: [order, value], ports: [port] }) => orders[order](port, value);
}

function call(worker, order, value) {
  const { port1, port2 } = new MessageChannel();
  worker.postMessage([order, value], [port2]);
  return port1;
}

/** All that a port gets until its peer has closed. */
async function hearOut(port) {
  const heard = [];
  port.onmessage = ({ data }) => heard.push(data);
  await once(port, "close");
  port.close();
  return heard;
}

async function warmUp(worker) {
  for (const i of range(60)) equal(await hearOut(call(worker, "answer", [i])), [i]);
  return worker;
}

const worker = await warmUp(startWorker(serve));

const uses = {
  async "any answer"(random) {
    const values = range(random.below(4)).map(() => "x".repeat(random.oneIn(10) ? 50_000 : random.below(100)));
    equal(await hearOut(call(worker, "answer", values)), values);
  },
  async "answers that are left unread"() {
    const port = call(worker, "answer", ["first", "stale", "stale"]);
    equal(await receive(port, 1), ["first"]);
    port.close();
  },
  "a port that is closed at once"() {
    call(worker, "answer", ["stale"]).close();
  },
  async "a close that is heard without start()"() {
    const port = call(worker, "answer", []);
    await once(port, "close");
    port.close();
  },
  async "a close that waits behind a message"() {
    const port = call(worker, "answer", ["ahead"]);
    let isClosed = false;
    port.onclose = () => (isClosed = true);
    await hearOut(call(worker, "answer", []));
    ok(!isClosed, "close overtook a message");
    equal(await hearOut(port), ["ahead"]);
  },
  async "messages that are sent before the port has arrived"(random) {
    const [id, count] = [random.below(2 ** 30), random.oneIn(10) ? 2000 : random.below(5)];
    const port = call(worker, "count", id);
    for (const i of range(count)) port.postMessage(i);
    port.close();
    equal((await once(worker, "message")).data, [id, count]);
  },
  async "a port inside"() {
    const port = call(worker, "echo");
    const inner = new MessageChannel();
    port.postMessage(null, [inner.port2]);
    port.start();
    const [back] = (await once(port, "message")).ports;
    port.close();
    inner.port1.postMessage("inner");
    inner.port1.close();
    equal(await hearOut(back), ["inner"]);
  },
  async "a port that is sent to an end that has closed"() {
    const port = call(worker, "answer", []);
    const inner = new MessageChannel();
    port.postMessage(null, [inner.port2]);
    await once(inner.port1, "close");
    port.close();
  },
  async "the far end moves on"(random) {
    const port = call(worker, "giveBack");
    const values = range(random.below(3));
    for (const value of values) port.postMessage(value);
    if (random.oneIn(2)) port.close();
    const [far] = (await once(worker, "message")).ports;
    port.close();
    if (values.length === 0) await once(far, "close");
    else equal(await hearOut(far), values);
  },
  async "the near end moves on"() {
    const port = call(worker, "answer", [1, 2]);
    worker.postMessage(["giveBack"], [port]);
    equal(await hearOut((await once(worker, "message")).ports[0]), [1, 2]);
  },
  async "many at once"() {
    const ids = range(20);
    equal(
      await Promise.all(ids.map((id) => hearOut(call(worker, "answer", [id])))),
      ids.map((id) => [id]),
    );
  },
};

await test("no use of a channel shows in the next", async () => {
  const random = seeded(1);
  for (const _ of range(300)) {
    const name = random.pick(Object.keys(uses));
    try {
      await uses[name](random);
      for (const i of range(8)) equal(await hearOut(call(worker, "answer", [i])), [i]);
    } catch (cause) {
      throw new Error(name, { cause });
    }
  }
});

await test("close is heard once", async () => {
  await warmUp(worker);
  const port = call(worker, "answer", []);
  let closes = 0;
  port.onclose = () => closes++;
  port.start();
  await once(port, "close");
  worker.terminate();
  await worker.closed;
  await sleep(1);
  equal(closes, 1);
});

await test("a worker's end is heard after its last message, also on ports that it had not yet read", async () => {
  const ending = await warmUp(startWorker(serve));
  const ports = [call(ending, "keep"), call(ending, "exit"), call(ending, "answer", ["never"])];
  equal(await Promise.all(ports.map(hearOut)), [[], ["last words"], []]);
});

await test("a worker can be the one that calls", async () => {
  const caller = startWorker(async () => {
    for (let i = 0; i < 200; i++) {
      const { port1, port2 } = new MessageChannel();
      postMessage(i, [port2]);
      const { data } = await new Promise((resolve) => (port1.onmessage = resolve));
      if (data !== -i) throw new Error(`${data} is no answer to ${i}`);
      port1.close();
    }
  });
  caller.onmessage = ({ data, ports: [port] }) => port.close(port.postMessage(-data));
  equal((await caller.closed).reason, "completed");
});

await test("what is sent to a closed end is dropped, although its context is blocked", async () => {
  const blocking = await warmUp(startWorker(serve));
  const cell = new Int32Array(new SharedArrayBuffer(4));
  const port = call(blocking, "closeAndBlock", cell);
  while (Atomics.load(cell, 0) === 0) await sleep(1);
  const text = "x".repeat(1 << 20);
  // More than a tab may hold.
  for (const _ of range(1200)) port.postMessage(text);
  blocking.terminate();
});

done();
