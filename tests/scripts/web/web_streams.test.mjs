import { done, equal, ok, once, sleep, startWorker, test, throws } from "../check.mjs";

const transfer = (stream) => structuredClone(stream, { transfer: [stream] });

await test("a stream is not cloned, even when it is closed", async () => {
  const closed = new ReadableStream({ start: (controller) => controller.close() });
  const { readable, writable } = new TransformStream();
  for (const stream of [closed, ...new ReadableStream().tee(), readable, writable, new TransformStream()]) {
    await throws(() => structuredClone({ stream }), /DataCloneError: A \w+Stream cannot be cloned.*transfer list/);
  }
});

await test("a pipe does not run its sink inside enqueue, and loses nothing", async () => {
  let source;
  const written = [];
  const readable = new ReadableStream({
    start: (controller) => {
      source = controller;
    },
  });
  const piped = readable.pipeTo(new WritableStream({ write: (chunk) => written.push(chunk) }));
  await new Promise(setImmediate);
  source.enqueue(1);
  equal(written, []);
  source.enqueue(2);
  source.close();
  await piped;
  equal(written, [1, 2]);
});

await test("an iterator answers calls in their order, whether or not a chunk is ready", async () => {
  const { readable, writable } = new TransformStream({ start: (controller) => controller.enqueue(1) });
  const iterator = readable.values();
  const answers = Promise.all([iterator.next(), iterator.next(), iterator.return(3), iterator.next()]);
  writable
    .getWriter()
    .write(2)
    .catch(() => {});
  equal(
    (await answers).map(({ value }) => value),
    [1, 2, 3, undefined],
  );
});

await test("a readable and a writable stream work from a worker that has not used any", async () => {
  const worker = startWorker(() =>
    addEventListener("message", ({ data: [readable, writable], ports }) => {
      postMessage(ports.length);
      readable
        .pipeThrough(new TransformStream({ transform: (n, controller) => controller.enqueue(n * 2) }))
        .pipeTo(writable);
    }),
  );
  const numbers = Array.from({ length: 300 }, (_, i) => i);
  const [source, { readable, writable }] = [ReadableStream.from(numbers), new TransformStream()];
  worker.postMessage([source, writable], [source, new MessageChannel().port1, writable]);
  ok(source.locked && writable.locked);
  equal((await once(worker, "message")).data, 1);
  equal(
    await Array.fromAsync(readable),
    numbers.map((n) => n * 2),
  );
  worker.terminate();
});

await test("a transform stream made in a worker runs there, and the worker then completes", async () => {
  const worker = startWorker(
    () => {
      const stream = new TransformStream({ transform: (text, controller) => controller.enqueue(`${text} in ${name}`) });
      postMessage(stream, [stream]);
    },
    { name: "far" },
  );
  const { data } = await once(worker, "message");
  ok(data instanceof TransformStream);
  equal(await Array.fromAsync(ReadableStream.from(["a", "b"]).pipeThrough(data)), ["a in far", "b in far"]);
  equal((await worker.closed).reason, "completed");
});

await test("a transferred stream is read no faster than its reader asks", async () => {
  let pulls = 0;
  const reader = transfer(new ReadableStream({ pull: (controller) => controller.enqueue(pulls++) })).getReader();
  equal((await reader.read()).value, 0);
  // Time in which too much would be pulled.
  await sleep(20);
  ok(pulls <= 4, `${pulls} pulls`);
  await reader.cancel();
});

await test("errors, cancelling and aborting cross over", async () => {
  await throws(
    () => Array.fromAsync(transfer(new ReadableStream({ pull: () => Promise.reject(new RangeError("far")) }))),
    /RangeError: far/,
  );
  await throws(() => Array.fromAsync(transfer(ReadableStream.from([() => {}]))), /DataCloneError/);
  equal(await new Promise((cancel) => transfer(new ReadableStream({ cancel })).cancel("enough")), "enough");
  equal(await new Promise((abort) => transfer(new WritableStream({ abort })).abort("stop")), "stop");
});

await test("a stream fails when the worker behind it is terminated", async () => {
  const worker = startWorker(() => {
    const stream = new ReadableStream();
    postMessage(stream, [stream]);
  });
  const read = (await once(worker, "message")).data.getReader().read();
  worker.terminate();
  await throws(() => read, /other side of a transferred stream has ended/);
});

await test("a transfer that fails leaves its streams as they were", async () => {
  const stream = ReadableStream.from([1]);
  await throws(() => structuredClone([stream, () => {}], { transfer: [stream] }), /DataCloneError/);
  const reader = stream.getReader();
  await throws(() => transfer(stream), /DataCloneError.*it is locked/);
  equal((await reader.read()).value, 1);
  const pair = new TransformStream();
  await throws(() => structuredClone(pair, { transfer: [pair, pair.readable] }), /one of its sides/);
});

done();
