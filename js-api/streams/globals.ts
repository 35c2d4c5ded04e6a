import { declareSerializables } from "../clone/clone.ts";
import { defineLazyGlobals } from "../lazy/lazy.ts";

defineLazyGlobals<typeof import("./streams.bundle.ts")>("streams", [
  "ByteLengthQueuingStrategy",
  "CountQueuingStrategy",
  "ReadableByteStreamController",
  "ReadableStream",
  "ReadableStreamBYOBReader",
  "ReadableStreamBYOBRequest",
  "ReadableStreamDefaultController",
  "ReadableStreamDefaultReader",
  "TransformStream",
  "TransformStreamDefaultController",
  "WritableStream",
  "WritableStreamDefaultController",
  "WritableStreamDefaultWriter",
]);
declareSerializables("streams", ["ReadableStream", "TransformStream", "WritableStream"]);
