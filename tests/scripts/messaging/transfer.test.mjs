import { done, equal, ok, once, range, receive, startWorker, test, throws } from "../check.mjs";

/** Sends every message back, and transfers `data.moved`. */
const mirror = startWorker(() => {
  self.onmessage = ({ data }) => postMessage(data, data?.moved ?? []);
});

async function roundTrip(value, transfer) {
  mirror.postMessage(value, transfer);
  return (await once(mirror, "message")).data;
}

// (module (func (export "seven") (result i32) i32.const 7))
const SEVEN = Uint8Array.fromHex("0061736d010000000105016000017f0302010007090105736576656e00000a0601040041070b");

for (const size of [0, 1, 4096, 256 * 1024 - 1, 256 * 1024, 5_000_001]) {
  await test(`a buffer of ${size} bytes goes back and forth, and views follow it`, async () => {
    let bytes = new Uint8Array(size).fill(9, -1);
    for (let trip = 1; trip <= 3; trip++) {
      const sent = bytes.fill(trip, 0, size >> 1);
      const back = await roundTrip({ view: sent, moved: [sent.buffer] }, [sent.buffer]);
      ok(sent.buffer.detached && back.view.buffer === back.moved[0]);
      bytes = back.view;
      equal(
        [bytes.buffer.byteLength, bytes.lastIndexOf(trip), bytes.at(-1)],
        [size, (size >> 1) - 1, size ? 9 : undefined],
      );
    }
  });
}

await test("a large buffer that has arrived is like any other", async () => {
  const sent = new Uint8Array(1 << 20).fill(5).buffer;
  const [buffer] = (await roundTrip({ moved: [sent] }, [sent])).moved;
  const copy = await roundTrip(buffer);
  new Uint8Array(buffer).fill(6);
  equal(new Uint8Array(copy)[0], 5);
  const shorter = buffer.transfer(300_000);
  const [back] = (await roundTrip({ moved: [shorter] }, [shorter])).moved;
  const longer = new Uint8Array(back.transfer(300_001));
  equal([...longer.subarray(-2)], [6, 0]);
});

await test("a resizable buffer stays resizable, and its views go on tracking it", async () => {
  const buffer = new ArrayBuffer(300_000, { maxByteLength: 400_000 });
  const { view } = await roundTrip({ view: new Uint8Array(buffer), moved: [buffer] }, [buffer]);
  view.buffer.resize(400_000);
  equal(view.length, 400_000);
});

await test("hundreds of large buffers can be held at once", async () => {
  const moved = range(300).map((i) => new Int32Array(65536).fill(i, 0, 1).buffer);
  equal(
    (await roundTrip({ moved }, moved)).moved.map((buffer) => new Int32Array(buffer)[0]),
    range(300),
  );
});

await test("a clone that is too large for a lane keeps its place in line", async () => {
  const lengths = [10, 70_000, 10, 17_000_000, 10, 2_000_000, 10];
  for (const length of lengths) mirror.postMessage("x".repeat(length));
  equal(
    (await receive(mirror, lengths.length)).map((text) => text.length),
    lengths,
  );
});

await test("a post that fails detaches nothing", async () => {
  const [small, large, detached] = [new ArrayBuffer(8), new ArrayBuffer(1 << 20), new ArrayBuffer(8)];
  const { port1, port2 } = new MessageChannel();
  const good = [small, large, port2];
  detached.transfer();
  const mistakes = [
    [() => {}, []],
    [Symbol(), []],
    [detached, []],
    [0, [detached]],
    [0, [small]],
    [0, [new Uint8Array(1)]],
    [0, [new SharedArrayBuffer(1)]],
    [0, [new WebAssembly.Memory({ initial: 1 }).buffer]],
    [new SharedArrayBuffer(1, { maxByteLength: 2 }), []],
  ];
  for (const [value, more] of mistakes) {
    await throws(() => mirror.postMessage({ good, value }, [...good, ...more]), /^DataCloneError/);
  }
  const throwing = Object.defineProperty({}, "a", { enumerable: true, get: () => JSON.parse("") });
  await throws(() => mirror.postMessage(throwing, good), /^SyntaxError/);
  await throws(() => mirror.postMessage(0, [...good, null]), /^TypeError/);
  await throws(() => mirror.postMessage(0, "*"), /^TypeError/);
  equal([small.byteLength, large.byteLength], [8, 1 << 20]);
  port2.postMessage("alive");
  equal(await receive(port1, 1), ["alive"]);
});

await test("what cannot be cloned is named", async () => {
  const values = [new WeakMap(), Promise.resolve(), new Proxy({}, {}), new URL("a:b"), new EventTarget(), mirror];
  values.push(new WeakRef({}), new URLSearchParams(), new AbortController(), globalThis, [].values());
  for (const value of values) ok((await throws(() => structuredClone({ value }), /^DataCloneError: ./)).code === 25);
  await throws(() => structuredClone(new MessageChannel()), /MessageChannel/);
});

await test("memory that could grow is refused, with the reason", async () => {
  const memory = new WebAssembly.Memory({ initial: 1, maximum: 2, shared: true });
  for (const value of [memory, memory.buffer, new SharedArrayBuffer(1, { maxByteLength: 2 })]) {
    await throws(() => mirror.postMessage(value), /^DataCloneError.*process/);
  }
});

await test("a getter may post, or detach what is being sent", async () => {
  const buffer = new ArrayBuffer(8);
  const withGetter = (get) => Object.defineProperty({}, "a", { enumerable: true, get });
  mirror.postMessage(withGetter(() => mirror.postMessage("inner")));
  equal(await receive(mirror, 2), ["inner", { a: undefined }]);
  await throws(
    () =>
      mirror.postMessage(
        withGetter(() => buffer.transfer()),
        [buffer],
      ),
    /^DataCloneError/,
  );
});

await test("a WebAssembly.Module crosses, and runs", async () => {
  const module = new WebAssembly.Module(SEVEN);
  for (const [first, second] of [await roundTrip([module, module]), structuredClone([module, module])]) {
    ok(first === second && first !== module);
    equal(new WebAssembly.Instance(first).exports.seven(), 7);
  }
});

await test("a value that is too deep throws, or arrives", async () => {
  for (const depth of [1000, 2500, 3000, 3500, 5000, 200_000]) {
    let nest = [];
    for (let i = 0; i < depth; i++) nest = [nest];
    const { port1, port2 } = new MessageChannel();
    try {
      port1.postMessage(nest);
    } catch (error) {
      ok(error instanceof RangeError && depth > 1000);
      continue;
    }
    port2.start();
    await Promise.race([once(port2, "message"), once(port2, "messageerror")]);
  }
});

done();
