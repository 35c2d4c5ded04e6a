// A tape is a value laid out flat in 32-bit words, which addon/tapes.cc turns into a clone or makes from one. It ends
// with an `End`. Objects are numbered in the order of their beginnings.

/** Each is followed by its fields. A double takes two words. addon/tapes.cc has the same numbers. */
// biome-ignore lint/suspicious/noConstEnum: a switch on constants is a jump table.
export const enum Op {
  Undefined,
  Null,
  True,
  False,
  Integer,
  Number,
  /** For these three, a size and that many bytes, filled up to a word. */
  Latin1,
  Utf16,
  Bytes,
  /** Stands for one of those three: an index into the parcel. To the addon, a string's op and size follow. */
  Attached,
  /** Whether it is negative, and little-endian `Bytes`. */
  BigInt,
  /** An object's number. */
  Reference,
  /** A double. */
  Date,
  /** Two strings. */
  RegExp,
  /** A primitive. */
  Boxed,
  /** A double, which is its `maxByteLength` or -1, and `Bytes`. */
  Buffer,
  /** Of the buffer before it: its class's name, offset, size, and whether it tracks and the buffer is resizable. */
  View,
  /** Only to the addon: `Bytes`. */
  NodeBuffer,
  /** Only to the addon, in place of a value that cannot be cloned: a message. The tape ends here. */
  Refusal,

  // Containers, each with an `End`.

  /** Keys and values. */
  Object,
  /** A length, elements, and keys and values. */
  Array,
  /** Only to the addon: a length, and keys and values. */
  SparseArray,
  /** Only from the addon, among an array's elements: a count. */
  Holes,
  Map,
  Set,
  /** Its name, its message or `Undefined`, from the addon also its stack or `Undefined`, and any cause. */
  Error,
  End,
}

/**
 * A tape with its large strings and buffers. The first item is the tape's memory, and is missing if that is the
 * addon's outbox or inbox. Most values need no parcel at all.
 */
export type Parcel = [tape?: ArrayBuffer, ...attached: (string | ArrayBuffer | Uint8Array)[]] | undefined;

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
