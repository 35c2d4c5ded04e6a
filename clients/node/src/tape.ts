// The memory of tapes, whose codes and layout are in tape.capnp.
import type { Handle } from "./native.ts";

/**
 * A tape with its large strings and buffers. The first item is the tape's memory, and is missing if that is the
 * addon's outbox or inbox. Most values need no parcel at all.
 */
export type Parcel = ([tape?: ArrayBuffer, ...attached: (string | ArrayBuffer | Uint8Array)[]] & Linking) | undefined;

/** One of these is set if the value has the form of `LinkKind` in ipc/embedding/frame.capnp. */
interface Linking {
  /** To the addon: the host's links. Those of streams are negated. */
  loans?: number[];
  /** From the addon. */
  links?: Handle<"link">[];
}

/** One piece of memory, seen in each of the ways that are needed. */
export class Tape {
  readonly words: Int32Array;
  readonly bytes: Buffer;
  readonly doubles: DataView;

  constructor(readonly memory: ArrayBuffer) {
    this.words = new Int32Array(memory);
    this.bytes = Buffer.from(memory);
    this.doubles = new DataView(memory);
  }
}

export const cloneError = (message: string): Error => new DOMException(message, "DataCloneError");
