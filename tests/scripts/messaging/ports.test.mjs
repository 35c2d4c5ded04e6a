import { done, equal, ok, once, range, receive, sleep, startWorker, test, throws } from "../check.mjs";

/** Sends every message back, with its ports. */
const mirror = startWorker(() => {
  self.onmessage = ({ data, ports }) => postMessage(data, ports);
});

async function sendAwayAndBack(port) {
  mirror.postMessage(null, [port]);
  return (await once(mirror, "message")).ports[0];
}

/** Each check runs on a channel that has never left this context, and on one that has. */
async function testBothWays(name, body) {
  await test(`${name}, locally`, () => body(new MessageChannel()));
  await test(`${name}, through the supervisor`, async () => {
    const { port1, port2 } = new MessageChannel();
    await body({ port1, port2: await sendAwayAndBack(port2) });
  });
}

await testBothWays("a listener hears nothing until start()", async ({ port1, port2 }) => {
  const heard = [];
  port2.addEventListener("message", ({ data }) => heard.push(data));
  port1.postMessage("early");
  await sendAwayAndBack(new MessageChannel().port1);
  equal(heard, []);
  await receive(port2, 1);
  equal(heard, ["early"]);
});

await testBothWays("a message is a trusted event in a task of its own", async ({ port1, port2 }) => {
  const order = [];
  port2.onmessage = ({ data }) => queueMicrotask(() => order.push(`after ${data}`), order.push(data));
  port1.postMessage("a");
  port1.postMessage("b");
  await Promise.resolve();
  equal(order, []);
  await once(port2, "message");
  const event = await once(port2, "message");
  ok(event instanceof MessageEvent && event.isTrusted && event.target === port2 && Object.isFrozen(event.ports));
  equal([event.origin, event.lastEventId, event.source, event.ports], ["", "", null, []]);
  equal(order, ["a", "after a", "b", "after b"]);
});

await testBothWays("undefined and null stay apart", async ({ port1, port2 }) => {
  port1.postMessage(undefined);
  port1.postMessage(null);
  equal(await receive(port2, 2), [undefined, null]);
});

await testBothWays("close comes after the last message, and only at the other end", async ({ port1, port2 }) => {
  const events = [];
  port1.onclose = () => events.push("at the closing end");
  for (const i of range(100)) port1.postMessage(i);
  port1.close();
  port1.postMessage("too late");
  port2.onmessage = ({ data }) => events.push(data);
  await once(port2, "close");
  port2.postMessage("to nobody");
  equal(events, range(100));
});

await testBothWays("a port that was never started still sees close", async ({ port1, port2 }) => {
  port1.close();
  await once(port2, "close");
});

await testBothWays("closing in a listener drops what is behind", async ({ port1, port2 }) => {
  const heard = [];
  for (const i of range(100)) port1.postMessage(i);
  port2.onmessage = ({ data }) => heard.push(data) === 50 && port2.close();
  await once(port1, "close");
  equal(heard, range(50));
});

await testBothWays("a started port moves with its backlog, again and again", async ({ port1, port2 }) => {
  const heard = [];
  let sent = 0;
  for (let port = port2; heard.length < 2000; ) {
    for (let i = 0; i < 150; i++) port1.postMessage(sent++);
    port = await new Promise((resolve) => {
      port.onmessage = ({ data }) => heard.push(data) % 100 === 0 && resolve(sendAwayAndBack(port));
    });
  }
  equal(heard, range(2000));
});

await testBothWays("a port moves although its peer has closed", async ({ port1, port2 }) => {
  const large = "x".repeat(3 << 20);
  port1.postMessage(large);
  port1.close();
  const moved = await sendAwayAndBack(await sendAwayAndBack(port2));
  const closed = once(moved, "close");
  ok((await receive(moved, 1))[0] === large);
  await closed;
});

await testBothWays("a port moves inside the backlog of another", async ({ port1, port2 }) => {
  let outermost = port2;
  port1.postMessage("from the middle");
  for (let depth = 0; depth < 200; depth++) {
    const wrapper = new MessageChannel();
    wrapper.port1.postMessage(outermost, [outermost]);
    outermost = wrapper.port2;
  }
  let port = await sendAwayAndBack(outermost);
  for (let depth = 0; depth < 200; depth++) [port] = await receive(port, 1);
  equal(await receive(port, 1), ["from the middle"]);
});

await testBothWays("a port in a message that is dropped is closed", async ({ port1, port2 }) => {
  const inner = new MessageChannel();
  port1.postMessage(null, [inner.port2]);
  port2.close();
  await once(inner.port1, "close");
});

await testBothWays("a port that has moved is dead here", async ({ port1, port2 }) => {
  const moved = structuredClone(port2, { transfer: [port2] });
  port2.postMessage("from the husk");
  port2.close();
  await throws(() => mirror.postMessage(null, [port2]), /^DataCloneError/);
  moved.postMessage("from the port");
  equal(await receive(port1, 1), ["from the port"]);
});

await testBothWays("a port in the data is the one in event.ports", async ({ port1, port2 }) => {
  const inner = new MessageChannel();
  port1.postMessage({ twice: [inner.port2, inner.port2] }, { transfer: new Set([inner.port1, inner.port2]) });
  port2.start();
  const { data, ports } = await once(port2, "message");
  ok(data.twice[0] === ports[1] && data.twice[1] === ports[1] && ports[1] instanceof MessagePort);
  ports[0].postMessage("still a pair");
  equal(await receive(ports[1], 1), ["still a pair"]);
});

await testBothWays("a port cannot be cloned, or go through itself", async ({ port1, port2 }) => {
  await throws(() => port1.postMessage(port2), /^DataCloneError.*transfer list/);
  await throws(() => port1.postMessage(null, [port1]), /^DataCloneError/);
  await throws(() => port1.postMessage(), /^TypeError/);
  await throws(() => new MessagePort(), /^TypeError/);
  port1.postMessage("unharmed");
  equal(await receive(port2, 1), ["unharmed"]);
});

await testBothWays("a flood starves neither timers nor other ports", async ({ port1, port2 }) => {
  port2.onmessage = () => port1.postMessage(0);
  for (let i = 0; i < 1000; i++) port1.postMessage(0);
  await sleep(5);
  await sendAwayAndBack(new MessageChannel().port1);
  port2.close();
});

await test("a thousand channels in one message each get their answer", async () => {
  const worker = startWorker(() => {
    self.onmessage = ({ ports }) => {
      for (const port of ports) port.onmessage = ({ data }) => port.postMessage(-data - 1);
    };
  });
  const channels = range(1000).map(() => new MessageChannel());
  worker.postMessage(
    null,
    channels.map(({ port2 }) => port2),
  );
  const answers = channels.map(async ({ port1 }, i) => {
    port1.postMessage(i);
    equal(await receive(port1, 1), [-i - 1]);
    await once(port1, "close");
  });
  await Promise.all(channels.map(({ port1 }) => once(port1, "message")));
  worker.terminate();
  await Promise.all(answers);
});

await test("thousands of ports, each with a backlog, can be started at once", async () => {
  const worker = startWorker(() => {
    self.onmessage = ({ ports }) => {
      for (const port of ports) port.onmessage = ({ data }) => postMessage(data);
    };
  });
  const ports = range(4000).map((i) => {
    const { port1, port2 } = new MessageChannel();
    port1.postMessage(i);
    return port2;
  });
  worker.postMessage(null, ports);
  equal(new Set(await receive(worker, 4000)).size, 4000);
  worker.terminate();
});

await test("a channel for each call, never closed, does not run out", async () => {
  const worker = startWorker(() => {
    self.onmessage = ({ data, ports }) => ports[0].postMessage(data);
  });
  for (const i of range(2000)) {
    const { port1, port2 } = new MessageChannel();
    worker.postMessage(i, [port2]);
    equal(await receive(port1, 1), [i]);
  }
  worker.terminate();
});

await test("two workers talk while their owner never returns to its loop", () => {
  const result = new Int32Array(new SharedArrayBuffer(4));
  const { port1, port2 } = new MessageChannel();
  port1.postMessage(0);
  for (const port of [port1, port2]) {
    const player = startWorker(() => {
      self.onmessage = ({ data: result, ports: [port] }) => {
        port.onmessage = ({ data }) => (data < 500 ? port.postMessage(data + 1) : Atomics.store(result, 0, data));
      };
    });
    player.postMessage(result, [port]);
  }
  while (Atomics.load(result, 0) === 0) Atomics.wait(result, 0, 0, 1);
  equal(result[0], 500);
});

await test("a message that cannot be read fires messageerror, and the next one arrives", async () => {
  const worker = startWorker(() => {
    // Reading a DOMException calls this.
    Object.defineProperty(DOMException.prototype, "name", { get: () => undefined.fail });
    Object.assign = () => undefined.fail;
    self.onmessageerror = ({ type, data }) => postMessage([type, data]);
    self.onmessage = ({ data }) => postMessage(data);
  });
  worker.postMessage(new DOMException());
  worker.postMessage("next");
  equal(await receive(worker, 2), [["messageerror", null], "next"]);
});

done();
