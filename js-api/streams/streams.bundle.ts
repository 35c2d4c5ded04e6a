// https://streams.spec.whatwg.org/, as the web-streams-polyfill package has it. See also amendments.ts.
import "./transfer.ts";
import * as polyfill from "web-streams-polyfill";
import { ReadableStream, TransformStream, WritableStream } from "web-streams-polyfill";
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

/** A byte stream of copies of the parts, which must not change. */
export function streamOfBytes(parts: readonly Uint8Array[]): ReadableStream<Uint8Array> {
  const chunks = parts.values().flatMap(function* (part) {
    for (let at = 0; at < part.length; at += LARGEST_CHUNK) yield new Uint8Array(part.subarray(at, at + LARGEST_CHUNK));
  });
  return new ReadableStream({
    type: "bytes",
    pull(controller) {
      const { value } = chunks.next();
      if (value) return controller.enqueue(value);
      controller.close();
      controller.byobRequest?.respond(0);
    },
  });
}

/** Gives a class the attributes of https://streams.spec.whatwg.org/#generictransformstream */
export function defineTransformPair<T>(
  type: { prototype: T },
  pairOf: (object: T) => polyfill.ReadableWritablePair<unknown, never>,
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

defineInterface({ ReadableStream });
defineInterface({ WritableStream });
defineInterface({ TransformStream }, ["readable", "writable"]);

// Otherwise `console.log` would print the package's fields.
for (const type of [ReadableStream, WritableStream]) {
  defineInspection(type, (stream: Slots & { locked: boolean }) => ({ locked: stream.locked, state: stream._state }));
}
for (const type of [
  polyfill.ReadableStreamDefaultReader,
  polyfill.ReadableStreamBYOBReader,
  polyfill.WritableStreamDefaultWriter,
]) {
  defineInspection(type, ({ closed }: { closed: unknown }) => ({ closed }));
}
