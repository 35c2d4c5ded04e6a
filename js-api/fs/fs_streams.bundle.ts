// https://nodejs.org/api/fs.html#class-fsreadstream and #class-fswritestream, and `process.stdin`.
import { outOfRange } from "../node/node.bundle.ts";
import { Buffer } from "../node/node_buffer.bundle.ts";
import { finished, Readable, Writable } from "../node/node_stream.bundle.ts";
import type { FileHandle } from "./file_handle.ts";
import {
  close,
  fsync,
  isTerminal,
  open,
  ReadStream,
  readSome,
  run,
  toInteger,
  toOptions,
  toPath,
  WriteStream,
  writeAll,
} from "./node_fs.bundle.ts";

type Done = (error?: Error | null) => void;

const PIECE = 64 * 1024;
const HANDLE = Symbol("handle");
const AFTER_IO = Symbol("afterIo");

interface FileState {
  fd: number | null;
  path?: string;
  flags: unknown;
  mode: unknown;
  start?: number;
  /** Undefined to go by the file's own position. */
  pos?: number;
  flush?: unknown;
  [HANDLE]?: FileHandle;
  /** Null while a read or write is under way, and then what waits for it. */
  [AFTER_IO]?: (() => void) | null;
}
type FileStream = (Readable | Writable) & FileState;
type Reading = Readable & FileState & { end: number; bytesRead: number };
type Writing = Writable & FileState & { bytesWritten: number };

function endIo(stream: FileState): void {
  const waiting = stream[AFTER_IO];
  stream[AFTER_IO] = undefined;
  waiting?.();
}

const common = {
  get pending(): boolean {
    return (this as unknown as FileState).fd === null;
  },

  _construct(this: FileStream, done: Done): void {
    if (this.fd !== null) {
      done();
      return;
    }
    run(open(this.path, this.flags, this.mode), (error, fd) => {
      this.fd = fd ?? null;
      done(error);
      if (error) return;
      this.emit("open", fd);
      this.emit("ready");
    });
  },

  _destroy(this: FileStream, error: Error | null, done: Done): void {
    const { fd, [HANDLE]: handle } = this;
    const onClosed = (failure?: Error | null) => done(error ?? failure);
    const closeNow = () => {
      this.fd = null;
      if (handle) handle.close().then(() => onClosed(), onClosed);
      else if (fd === null) onClosed();
      else run(close(fd), onClosed);
    };
    // A read may wait for a pipe for ever, but what was written has to arrive.
    if (this[AFTER_IO] === null) this[AFTER_IO] = closeNow;
    else closeNow();
  },
};

const reading = {
  _read(this: Reading, size: number): void {
    const buffer = Buffer.allocUnsafe(Math.min(size, this.end + 1 - (this.pos ?? this.bytesRead)));
    if (buffer.length === 0) {
      this.push(null);
      return;
    }
    run(readSome(this.fd as number, buffer, this.pos ?? -1), (error, count = 0) => {
      this.bytesRead += count;
      if (this.pos !== undefined) this.pos += count;
      if (error) this.destroy(error);
      else this.push(pieceOf(buffer, count));
    });
  },

  close(this: Reading, callback?: Done): void {
    if (callback) finished(this, callback);
    this.destroy();
  },
};

/** Null at the end. A short piece is copied, so that it does not keep the whole buffer. */
function pieceOf(buffer: Buffer, count: number): Buffer | null {
  if (count === 0) return null;
  return count === buffer.length ? buffer : Buffer.from(buffer.subarray(0, count));
}

const writing = {
  _write(this: Writing, chunk: Uint8Array, _encoding: string, done: Done): void {
    this[AFTER_IO] = null;
    run(writeAll(this.fd as number, chunk, this.pos ?? -1), (error, count = 0) => {
      this.bytesWritten += count;
      if (this.pos !== undefined) this.pos += count;
      endIo(this);
      done(error);
    });
  },

  _writev(this: Writing, chunks: { chunk: Uint8Array }[], done: Done): void {
    writing._write.call(this, Buffer.concat(chunks.map(({ chunk }) => chunk)), "buffer", done);
  },

  _final(this: Writing, done: Done): void {
    if (this.flush) run(fsync(this.fd), done);
    else done();
  },

  close(this: Writing, callback?: Done): void {
    if (callback) finished(this, callback);
    this.end();
  },
};

for (const [derived, base, methods] of [
  [ReadStream, Readable, reading],
  [WriteStream, Writable, writing],
] as const) {
  const descriptors = { ...Object.getOwnPropertyDescriptors(common), ...Object.getOwnPropertyDescriptors(methods) };
  Object.setPrototypeOf(derived.prototype, Object.create(base.prototype, descriptors));
}

function initialize(stream: FileStream, base: unknown, path: unknown, settings: unknown, flags: string) {
  const options = toOptions(settings);
  const { fd, start, autoClose = true, emitClose, encoding, highWaterMark = PIECE, signal } = options;
  stream[HANDLE] = typeof fd === "object" && fd !== null ? (fd as FileHandle) : undefined;
  stream.fd = stream[HANDLE]?.fd ?? (fd as number | undefined) ?? null;
  if (stream.fd === null) stream.path = toPath(path);
  stream.flags = options.flags ?? flags;
  stream.mode = options.mode ?? 0o666;
  stream.start = stream.pos = start === undefined ? undefined : toInteger(start, "start");
  const forBase = { autoDestroy: autoClose, emitClose, encoding, defaultEncoding: encoding, highWaterMark, signal };
  (base as (this: FileStream, options: object) => void).call(stream, forBase);
  return options;
}

export function initReadStream(stream: Reading, path: unknown, settings: unknown): Reading {
  const { end = Number.POSITIVE_INFINITY, start = 0 } = toOptions(settings);
  stream.end = end === Number.POSITIVE_INFINITY ? end : toInteger(end, "end");
  if ((start as number) > stream.end) throw outOfRange("start", `<= "end" (here: ${end})`, start);
  stream.bytesRead = 0;
  initialize(stream, Readable, path, settings, "r");
  return stream;
}

export function initWriteStream(stream: Writing, path: unknown, settings: unknown): Writing {
  stream.bytesWritten = 0;
  stream.flush = initialize(stream, Writable, path, settings, "w").flush;
  return stream;
}

/** It is read only on demand. While it is paused, unreferenced or destroyed, a waiting read lets the tab end. */
export class Stdin extends Readable {
  readonly fd = 0;
  #referenced = true;
  #setHolds: ((holds: boolean) => void) | undefined;

  constructor() {
    super({ highWaterMark: PIECE });
    for (const event of ["pause", "resume", "close"]) this.on(event, () => this.#updateHold());
  }

  get isTTY(): boolean | undefined {
    return isTerminal(0) || undefined;
  }

  #updateHold(): void {
    // A `readable` listener pauses the stream too, and still wants data.
    const wanted = !this.isPaused() || this.listenerCount("readable") > 0;
    this.#setHolds?.(this.#referenced && wanted && !this.destroyed);
  }

  override _read(): void {
    const buffer = Buffer.allocUnsafe(PIECE);
    const onBegun = (setHolds: (holds: boolean) => void) => {
      this.#setHolds = setHolds;
      this.#updateHold();
    };
    run(readSome(0, buffer, -1, { onBegun }), (error, count = 0) => {
      if (error) this.destroy(error);
      else this.push(pieceOf(buffer, count));
    });
  }

  ref(): this {
    this.#referenced = true;
    this.#updateHold();
    return this;
  }

  unref(): this {
    this.#referenced = false;
    this.#updateHold();
    return this;
  }
}
