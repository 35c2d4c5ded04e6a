// https://streams.spec.whatwg.org/, as the web-streams-polyfill package has it. See also bundler/amendments/.
import "./transfer.ts";
import {
  ByteLengthQueuingStrategy,
  CountQueuingStrategy,
  ReadableByteStreamController,
  ReadableStream,
  ReadableStreamBYOBReader,
  ReadableStreamBYOBRequest,
  ReadableStreamDefaultController,
  ReadableStreamDefaultReader,
  type ReadableWritablePair,
  TransformStream,
  TransformStreamDefaultController,
  WritableStream,
  WritableStreamDefaultController,
  WritableStreamDefaultWriter,
} from "web-streams-polyfill";
import { defineInspection, defineInterface } from "../webidl.ts";

export * from "web-streams-polyfill";

/** The package's fields for the standard's internal slots. */
interface Slots {
  _state: string;
  _disturbed: boolean;
}

/** A reader that is slow should not make the whole of a large blob exist twice. */
const LARGEST_CHUNK = 1 << 16;

export function isReadableStream(value: unknown): value is ReadableStream {
  return value instanceof ReadableStream && Object.hasOwn(value, "_disturbed");
}

/** Whether it has ever been read or cancelled. */
export function isDisturbed(stream: ReadableStream): boolean {
  return (stream as unknown as Slots)._disturbed;
}

/** A byte stream of a copy of the bytes, which must not change. */
export function streamOfBytes(bytes: Uint8Array): ReadableStream<Uint8Array> {
  let sent = 0;
  return new ReadableStream({
    type: "bytes",
    pull(controller) {
      const chunk = new Uint8Array(bytes.subarray(sent, sent + LARGEST_CHUNK));
      sent += chunk.length;
      if (chunk.length > 0) return controller.enqueue(chunk);
      controller.close();
      controller.byobRequest?.respond(0);
    },
  });
}

/** Gives a class the attributes of https://streams.spec.whatwg.org/#generictransformstream */
export function defineTransformPair<T>(
  type: { prototype: T },
  pairOf: (object: T) => ReadableWritablePair<unknown, never>,
): void {
  for (const side of ["readable", "writable"] as const) {
    Object.defineProperty(type.prototype, side, {
      configurable: true,
      get(this: T) {
        return pairOf(this)[side];
      },
    });
  }
}

// The package is written for engines without async generators, so it cannot name their prototype.
Object.setPrototypeOf(
  Object.getPrototypeOf(new ReadableStream().values()),
  Object.getPrototypeOf(Object.getPrototypeOf(async function* () {}).prototype),
);

// Node.js also takes a string.
const { from } = ReadableStream;
Object.assign(ReadableStream, {
  from: (source: Iterable<unknown>) => from(typeof source === "string" ? Object(source) : source),
});

// The attributes to show, since `console.log` would otherwise print the package's fields.
defineInterface({ ByteLengthQueuingStrategy }, ["highWaterMark"]);
defineInterface({ CountQueuingStrategy }, ["highWaterMark"]);
defineInterface({ ReadableByteStreamController }, ["desiredSize"]);
defineInterface({ ReadableStreamBYOBReader }, ["closed"]);
defineInterface({ ReadableStreamBYOBRequest }, ["view"]);
defineInterface({ ReadableStreamDefaultController }, ["desiredSize"]);
defineInterface({ ReadableStreamDefaultReader }, ["closed"]);
defineInterface({ TransformStream }, ["readable", "writable"]);
defineInterface({ TransformStreamDefaultController }, ["desiredSize"]);
defineInterface({ WritableStreamDefaultController }, ["signal"]);
defineInterface({ WritableStreamDefaultWriter }, ["closed", "ready"]);
defineInterface({ ReadableStream });
defineInterface({ WritableStream });
for (const type of [ReadableStream, WritableStream]) {
  defineInspection(type, (stream: Slots & { locked: boolean }) => ({ locked: stream.locked, state: stream._state }));
}
