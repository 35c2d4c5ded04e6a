// https://encoding.spec.whatwg.org/#interface-textencoder
import { native } from "../native.ts";
import { defineInterface, PlatformObject, requireArguments, toDomString } from "../webidl.ts";
import { encodeUtf8 } from "./utf8.ts";

const counts = new Uint32Array(2);

export class TextEncoder extends PlatformObject {
  readonly #encoding = "utf-8";

  get encoding(): string {
    return this.#encoding;
  }

  encode(input: unknown = ""): Uint8Array<ArrayBuffer> {
    return encodeUtf8(toDomString(input));
  }

  encodeInto(source: unknown, destination: unknown): { read: number; written: number } {
    requireArguments(arguments.length, 2, "encodeInto");
    const text = toDomString(source);
    if (!ArrayBuffer.isView(destination) || !(destination instanceof Uint8Array)) {
      throw new TypeError("The destination must be a Uint8Array");
    }
    native.writeUtf8(text, destination, counts);
    return { read: counts[0] as number, written: counts[1] as number };
  }
}

defineInterface({ TextEncoder }, ["encoding"]);
