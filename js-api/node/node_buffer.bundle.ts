// https://nodejs.org/api/buffer.html
import { defineLazy } from "../lazy/lazy.ts";
import { native } from "../native.ts";
import { Buffer, kMaxLength } from "./buffer.ts";
import { encodingOf, MAX_STRING_LENGTH } from "./encodings.ts";
import { invalidArgType } from "./node.bundle.ts";

function toView(input: unknown): ArrayBufferView {
  if (native.isArrayBuffer(input)) return new Uint8Array(input);
  if (ArrayBuffer.isView(input)) return input;
  throw invalidArgType("input", "an instance of ArrayBuffer, Buffer or TypedArray", input);
}

const buffer = {
  Buffer,
  INSPECT_MAX_BYTES: 50,
  kMaxLength,
  kStringMaxLength: MAX_STRING_LENGTH,
  constants: { MAX_LENGTH: kMaxLength, MAX_STRING_LENGTH },
  isAscii: (input: unknown) => native.bufferIsAscii(toView(input)),
  isUtf8: (input: unknown) => native.bufferIsUtf8(toView(input)),
};
for (const name of ["Blob", "File", "atob", "btoa"]) defineLazy(buffer, name, () => Reflect.get(globalThis, name));

export { Buffer, encodingOf };
export default buffer;
