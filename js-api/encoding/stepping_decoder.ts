import { native } from "../native.ts";
import type { Decoder } from "./text_decoder.ts";

declare module "../native.ts" {
  interface Native {
    lookUpCharacter(converter: string, sequence: number): number | undefined;
  }
}

/** In place of a code point. */
export const ERROR = -1;

/** In place of a byte beyond the last of the stream. */
export const END = -1;

/** What a step returns if it needs bytes that have yet to come. */
export const UNFINISHED = 0;

/** Reads one character, error or escape, and returns how many bytes that took. */
export type Step = (decoder: SteppingDecoder) => number;

/** Gives the code point of a sequence of bytes, which comes as one number with the first byte highest. */
export type Table = (sequence: number) => number;

/** One of ICU's tables. `correct` has the last word. */
export function icuTable(converter: string, correct = (codePoint: number, _sequence: number) => codePoint): Table {
  const known = new Map<number, number>();
  return (sequence) => {
    let codePoint = known.get(sequence);
    if (codePoint === undefined) {
      codePoint = correct(native.lookUpCharacter(converter, sequence) ?? ERROR, sequence);
      if (sequence <= 0xffffff) known.set(sequence, codePoint);
    }
    return codePoint;
  };
}

/** For the tables in which ICU fills the standard's gaps with private characters. */
export function withoutPrivateUse(codePoint: number): number {
  return codePoint >= 0xe000 && codePoint <= 0xf8ff ? ERROR : codePoint;
}

export class SteppingDecoder implements Decoder {
  unread = 0;
  readonly #step: Step;
  #bytes: Uint8Array = new Uint8Array();
  #position = 0;
  #isLast = false;
  #units = new Uint16Array();
  #length = 0;
  #failed = false;

  constructor(step: Step) {
    this.#step = step;
  }

  decode(bytes: Uint8Array, isLast: boolean, fatal: boolean): string | undefined {
    this.#bytes = bytes;
    this.#isLast = isLast;
    // No step gives more code units than it takes bytes.
    this.#units = new Uint16Array(bytes.length);
    this.#position = this.#length = 0;
    this.#failed = false;
    while (this.#position < bytes.length) {
      const taken = this.#step(this);
      if (fatal && this.#failed) return undefined;
      if (taken === UNFINISHED) break;
      this.#position += taken;
    }
    this.unread = Math.max(bytes.length - this.#position, 0);
    return native.utf16ToString(this.#units.subarray(0, this.#length));
  }

  /** A byte of this step, or END. */
  byte(offset: number): number {
    return this.#bytes[this.#position + offset] ?? END;
  }

  /** Whether the stream may yet bring that byte. */
  awaits(offset: number): boolean {
    return !this.#isLast && this.#position + offset >= this.#bytes.length;
  }

  /** Returns `taken`, so that a step can end with this. */
  emit(codePoint: number, taken: number): number {
    if (codePoint > 0xffff) {
      this.#units[this.#length++] = 0xd7c0 + (codePoint >> 10);
      this.#units[this.#length++] = 0xdc00 + (codePoint & 0x3ff);
    } else {
      this.#failed ||= codePoint === ERROR;
      this.#units[this.#length++] = codePoint === ERROR ? 0xfffd : codePoint;
    }
    return taken;
  }
}
