// Streams that are in a transfer list, and not in the message.
import { done, equal, ok, once, startWorker, test } from "../check.mjs";

const streams = () => [new ReadableStream(), new WritableStream(), new TransformStream()];

await test("they add nothing to event.ports", async () => {
  const { port1, port2 } = new MessageChannel();
  port2.start();
  for (const stream of streams()) {
    port1.postMessage("alone", [stream]);
    const { data, ports } = await once(port2, "message");
    equal([data, ports.length], ["alone", 0]);
    ok((stream.readable ?? stream).locked);
  }
  port1.close();
});

await test("the script's own ports keep their order among them, in another context", async () => {
  const worker = startWorker(() => {
    self.onmessage = async ({ data, ports }) => {
      for (const [index, port] of ports.entries()) port.postMessage(index);
      postMessage([ports.length, ports.indexOf(data.port), (await data.named.getReader().read()).value]);
    };
  });
  const channels = [new MessageChannel(), new MessageChannel()];
  const [first, second] = channels.map(({ port2 }) => port2);
  const [readable, writable, transform] = streams();
  const named = ReadableStream.from(["chunk"]);
  worker.postMessage({ named, port: second }, [readable, first, transform, named, second, writable]);
  equal((await once(worker, "message")).data, [2, 1, "chunk"]);
  for (const [index, { port1 }] of channels.entries()) {
    port1.start();
    equal((await once(port1, "message")).data, index);
    port1.close();
  }
  worker.terminate();
});

await test("structuredClone takes them too", () => {
  const list = streams();
  equal(structuredClone({ kept: 1 }, { transfer: list }), { kept: 1 });
  ok(list[0].locked);
});

done();
