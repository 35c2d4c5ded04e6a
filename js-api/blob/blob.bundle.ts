// https://w3c.github.io/FileAPI/#blob-section and #file-section
import { defineSerializable } from "../clone/clone.ts";
import { decodeUtf8, encodeUtf8 } from "../encoding/utf8.ts";
import { loadBundle } from "../lazy/lazy.ts";
import type { ReadableStream } from "../streams/streams.bundle.ts";
import {
  type Dictionary,
  defineInterface,
  INTERNAL,
  isBufferSource,
  isObject,
  PlatformObject,
  requireArguments,
  toBytes,
  toDictionary,
  toDomString,
  toEnum,
  toSequence,
  toUsvString,
} from "../webidl.ts";

type Part = Blob | Uint8Array | string;

export let isBlob: (value: unknown) => value is Blob;
export let isFile: (value: unknown) => value is File;

/** The blob's own memory, which must not be written to or given to a script. */
export let bytesOfBlob: (blob: Blob) => Uint8Array;
/** Takes the bytes without a copy, so nothing else may have them. */
export let blobOfBytes: (bytes: Uint8Array, type: string) => Blob;

let fill: (blob: Blob, parts: Part[], options: Dictionary) => void;

function toPart(value: unknown): Part {
  if (isBlob(value)) return value;
  return isBufferSource(value) ? toBytes(value, "A part") : toDomString(value);
}

function toMediaType(value: unknown): string {
  const type = toDomString(value);
  return /^[ -~]*$/.test(type) ? type.toLowerCase() : "";
}

/** https://webidl.spec.whatwg.org/#Clamp, then counted from the end if it is negative. */
function toOffset(value: unknown, size: number): number {
  const number = +(value as number) || 0;
  const offset = Math.abs(number % 1) === 0.5 ? 2 * Math.round(number / 2) : Math.round(number);
  return offset < 0 ? Math.max(size + offset, 0) : Math.min(offset, size);
}

export class Blob extends PlatformObject {
  /** Blobs are joined only when they are read, so that appending to one again and again takes linear time. */
  #pieces: (Blob | Uint8Array)[] = [];
  #size = 0;
  #type = "";

  constructor(parts: unknown = undefined, options: unknown = undefined) {
    super();
    if (parts === INTERNAL) return;
    const given = parts === undefined ? [] : toSequence(parts, "A blob's parts", toPart);
    fill(this, given, toDictionary(options, "A blob's options"));
  }

  get size(): number {
    return this.#size;
  }

  get type(): string {
    return this.#type;
  }

  slice(start: unknown = 0, end: unknown = undefined, contentType: unknown = ""): Blob {
    const from = toOffset(start, this.#size);
    const to = end === undefined ? this.#size : toOffset(end, this.#size);
    const slice = new Blob(INTERNAL);
    slice.#type = toMediaType(contentType);
    slice.#append(this.#join().subarray(from, to));
    return slice;
  }

  stream(): ReadableStream<Uint8Array> {
    return loadBundle<typeof import("../streams/streams.bundle.ts")>("streams").streamOfBytes(this.#join());
  }

  async text(): Promise<string> {
    return decodeUtf8(this.#join());
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return new Uint8Array(this.#join()).buffer;
  }

  async bytes(): Promise<Uint8Array> {
    return new Uint8Array(this.#join());
  }

  #append(piece: Blob | Uint8Array): void {
    const size = #size in piece ? piece.#size : piece.length;
    if (size === 0) return;
    this.#pieces.push(piece);
    this.#size += size;
  }

  #join(): Uint8Array {
    const [first] = this.#pieces;
    if (first && this.#pieces.length === 1 && !(#size in first)) return first;
    const bytes = new Uint8Array(this.#size);
    // From the back, and with a stack of our own, since blobs may nest deeper than calls can.
    const stack = [...this.#pieces];
    for (let end = this.#size, piece = stack.pop(); piece; piece = stack.pop()) {
      if (#size in piece) {
        for (const inner of piece.#pieces) stack.push(inner);
      } else {
        end -= piece.length;
        bytes.set(piece, end);
      }
    }
    this.#pieces = [bytes];
    return bytes;
  }

  static {
    isBlob = (value) => isObject(value) && #size in value;
    bytesOfBlob = (blob) => blob.#join();
    blobOfBytes = (bytes, type) => {
      const blob = new Blob(INTERNAL);
      blob.#type = toMediaType(type);
      blob.#append(bytes);
      return blob;
    };
    fill = (blob, parts, options) => {
      const { endings = "transparent" } = options;
      const isNative = toEnum(endings, ["transparent", "native"], "endings") === "native";
      const { type = "" } = options;
      blob.#type = toMediaType(type);
      for (const part of parts) {
        if (typeof part === "string") blob.#append(encodeUtf8(isNative ? part.replace(/\r\n?/g, "\n") : part));
        else if (#size in part) blob.#append(part.#pieces.length === 1 ? (part.#pieces[0] as Blob | Uint8Array) : part);
        else if (part.length > 0) blob.#append(new Uint8Array(part));
      }
    };
  }
}

export class File extends Blob {
  readonly #name: string;
  readonly #lastModified: number;

  constructor(parts: unknown, name: unknown, options: unknown = undefined) {
    requireArguments(arguments.length, 2, "File");
    super(INTERNAL);
    const given = toSequence(parts, "A file's parts", toPart);
    this.#name = toUsvString(name);
    const dictionary = toDictionary(options, "A file's options");
    fill(this, given, dictionary);
    const { lastModified = Date.now() } = dictionary;
    const time = Math.trunc(+(lastModified as number));
    this.#lastModified = Number.isFinite(time) ? time : 0;
  }

  get name(): string {
    return this.#name;
  }

  get lastModified(): number {
    return this.#lastModified;
  }

  static {
    isFile = (value) => isObject(value) && #name in value;
  }
}

defineInterface({ Blob }, ["size", "type"]);
defineInterface({ File }, ["name", "size", "type", "lastModified"]);

/** V8 would write all of the buffer that a slice looks into. */
function ownBytesOf(blob: Blob): Uint8Array {
  const bytes = bytesOfBlob(blob);
  return bytes.length === bytes.buffer.byteLength ? bytes : bytes.slice();
}

defineSerializable("File", {
  type: File,
  describe: (file) => ({ bytes: ownBytesOf(file), name: file.name, type: file.type, lastModified: file.lastModified }),
  revive: ({ bytes, name, ...options }) => new File([bytes], name, options),
});

defineSerializable("Blob", {
  type: Blob,
  describe: (blob) => ({ bytes: ownBytesOf(blob), type: blob.type }),
  revive: ({ bytes, type }) => new Blob([bytes], { type }),
});
