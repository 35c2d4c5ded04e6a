import EventEmitter, { on, once } from "node:events";
import { Duplex, PassThrough, Readable, Transform, Writable } from "node:stream";
import { finished, pipeline } from "node:stream/promises";
import * as web from "node:stream/web";
import { setInterval, setTimeout } from "node:timers/promises";
import { done, equal, ok, test, throws } from "../check.mjs";

await test("streams and process are the one EventEmitter", () => {
  ok(new PassThrough() instanceof EventEmitter);
  ok(process instanceof EventEmitter);
  equal([EventEmitter.name, Readable.name], ["EventEmitter", "Readable"]);
});

await test("once ends with the event, an error or an abort, and leaves no listener", async () => {
  const emitter = new EventEmitter();
  const controller = new AbortController();
  const [heard, failed] = [once(emitter, "a"), once(emitter, "b")];
  emitter.emit("a", 1, 2);
  emitter.emit("error", new Error("broke"));
  const aborted = once(emitter, "c", controller);
  controller.abort();
  await Promise.all([throws(() => failed, /broke/), throws(() => aborted, /AbortError/)]);
  equal([await heard, emitter.eventNames()], [[1, 2], []]);
});

await test("on yields what came before an error or the close", async () => {
  const emitter = new EventEmitter();
  const [closing, failing] = [on(emitter, "a", { close: ["end"] }), on(emitter, "a")];
  emitter.emit("a", 1);
  emitter.emit("end");
  emitter.emit("error", new Error("broke"));
  equal([await Array.fromAsync(closing), (await failing.next()).value], [[[1]], [1]]);
  await throws(() => failing.next(), /broke/);
  equal([(await failing.next()).done, emitter.eventNames()], [true, []]);
});

await test("a pipeline transforms, and passes a failure on", async () => {
  const upper = new Transform({ transform: (chunk, _, next) => next(null, `${chunk}`.toUpperCase()) });
  equal(await pipeline(Readable.from(["a", "b"]), upper, async (it) => (await it.toArray()).join("")), "AB");
  const source = new PassThrough();
  source.write("a");
  await throws(() => pipeline(source, new Writable({ write: (_, __, next) => next(new Error("full")) })), /full/);
  ok(source.destroyed);
});

await test("streams convert to the web's and back", async () => {
  equal(web.ReadableStream, ReadableStream);
  const through = Duplex.fromWeb(Duplex.toWeb(new PassThrough()));
  const chunks = [];
  const sink = Writable.fromWeb(new WritableStream({ write: (chunk) => void chunks.push(`${chunk}`) }));
  await pipeline(Readable.fromWeb(new Blob(["ab"]).stream()), through, sink);
  equal(chunks, ["ab"]);
});

await test("a web reader holds an endless source back, and ends it by cancelling", async () => {
  let made = 0;
  const source = new Readable({ read: () => source.push(Buffer.alloc(1 << 16, ++made)) });
  const reader = Readable.toWeb(source).getReader();
  await reader.read();
  await new Promise(setImmediate);
  ok(made < 10);
  await reader.cancel();
  await throws(() => finished(source), /Premature/);
});

await test("timers give promises, and can be aborted", async () => {
  equal(await setTimeout(1, "value"), "value");
  const controller = new AbortController();
  const long = setTimeout(1e6, undefined, controller);
  const ticks = setInterval(1, "tick", controller);
  equal([(await ticks.next()).value, (await ticks.next()).value], ["tick", "tick"]);
  controller.abort();
  await Promise.all([throws(() => long, /AbortError/), throws(() => ticks.next(), /AbortError/)]);
});

done();
