// Open files. A descriptor is the supervisor's id for the file, or one of the three standard ones.

import { Stream } from "../../ipc/context/vitals.capnp.ts";
import { FileOperation } from "../../ipc/files/files.capnp.ts";
import { native } from "../native.ts";
import { invalidArgType } from "../node/node.bundle.ts";
import { Buffer } from "../node/node_buffer.bundle.ts";
import {
  type Options,
  toBytes,
  toDescriptor,
  toFlags,
  toInteger,
  toMode,
  toPath,
  toPosition,
  toView,
} from "./arguments.ts";
import { type Answer, ask, type Fields, MAX_CHUNK, nextTurn, runSync, type Steps } from "./broker.ts";
import { toStats } from "./stats.ts";

const STANDARD_PATHS = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];
/** As much as one turn of the loop copies from the page cache. */
const LONGEST_LENT_READ = 4 * 1024 * 1024;

/** The files that this process may read by itself. */
const lendable = new Set<number>();
let stdin: number | undefined;

/** Negative for any other path. */
export const standardDescriptorOf = (path: string) => STANDARD_PATHS.indexOf(path);

export function adopt(answer: Answer): number {
  if (answer.lendable) lendable.add(answer.file);
  return answer.file;
}

/** The id that the supervisor knows a descriptor by. It has none for stdout and stderr, and says EBADF. */
export function fileOf(descriptor: unknown): number {
  if (toDescriptor(descriptor) !== 0) return descriptor as number;
  stdin ??= adopt(runSync(ask(FileOperation.OpenStdin, "open", {})));
  return stdin;
}

/** By the major numbers of Linux's consoles and pseudo-terminals. */
export function isTerminal(descriptor: number): boolean {
  const stats = toStats(runSync(ask(FileOperation.Stat, "fstat", { file: fileOf(descriptor) })).data, false);
  const major = ((stats.rdev as number) >> 8) & 0xfff;
  return stats.isCharacterDevice() && (major === 4 || major === 5 || (major >= 136 && major <= 143));
}

export function* open(path: unknown, flags: unknown, mode: unknown): Steps<number> {
  const fields = { path: toPath(path), flags: toFlags(flags ?? "r"), mode: toMode(mode, 0o666) };
  const standard = standardDescriptorOf(fields.path);
  return standard >= 0 ? standard : adopt(yield* ask(FileOperation.Open, "open", fields));
}

export function* close(descriptor: unknown): Steps<void> {
  const file = toDescriptor(descriptor);
  if (file < STANDARD_PATHS.length) return;
  lendable.delete(file);
  yield* ask(FileOperation.Close, "close", { file });
}

export function* fsync(descriptor: unknown): Steps<void> {
  const file = toDescriptor(descriptor);
  if (file >= STANDARD_PATHS.length) yield* ask(FileOperation.Sync, "fsync", { file });
}

/** One read, which may be short. */
export function* readSome(descriptor: number, into: Uint8Array, position: number, more?: Fields): Steps<number> {
  const file = fileOf(descriptor);
  if (lendable.has(file)) {
    const mayWait = !(yield* nextTurn());
    const part = mayWait ? into : into.subarray(0, LONGEST_LENT_READ);
    const count = native.fileReadHere(file, part, position, mayWait);
    if (count >= 0) return count;
  }
  const { data } = yield* ask(FileOperation.Read, "read", {
    file,
    position,
    length: Math.min(into.length, MAX_CHUNK),
    ...more,
  });
  into.set(new Uint8Array(data));
  return data.byteLength;
}

/** Like the system call, this fills `into` unless a file ends or a pipe has no more for now. */
export function* readInto(descriptor: number, into: Uint8Array, position: number): Steps<number> {
  let done = 0;
  while (done < into.length) {
    const count = yield* readSome(descriptor, into.subarray(done), position < 0 ? -1 : position + done);
    done += count;
    if (count === 0 || (count < MAX_CHUNK && !lendable.has(fileOf(descriptor)))) break;
  }
  return done;
}

export function* writeAll(descriptor: number, data: Uint8Array, position: number): Steps<number> {
  if (descriptor === Stream.Out || descriptor === Stream.Err) {
    native.print(descriptor, data);
    return data.length;
  }
  const file = fileOf(descriptor);
  let done = 0;
  do {
    const fields = {
      file,
      data: done === 0 ? data : data.subarray(done),
      position: position < 0 ? -1 : position + done,
    };
    done += (yield* ask(FileOperation.Write, "write", fields)).number;
  } while (done < data.length);
  return done;
}

/** The part of `buffer` and the position that the rest of the arguments of `read` or `write` name. */
function toRange(buffer: unknown, rest: unknown[]): [Uint8Array, position: number] {
  const view = toView(buffer);
  const named = typeof rest[0] === "object" && rest[0] !== null ? (rest[0] as Options) : undefined;
  const start = toInteger((named ? named.offset : rest[0]) ?? 0, "offset", 0, view.length);
  const size = toInteger((named ? named.length : rest[1]) ?? view.length - start, "length", 0, view.length - start);
  const position = toPosition(named ? named.position : rest[2]);
  return [size === view.length ? view : new Uint8Array(view.buffer, view.byteOffset + start, size), position];
}

/** A count, and the buffer or string that the caller passed. */
export type Transfer = [count: number, source: unknown];

export function* read(descriptor: unknown, buffer: unknown = {}, ...rest: unknown[]): Steps<Transfer> {
  if (typeof buffer === "object" && !ArrayBuffer.isView(buffer)) {
    const options = (buffer ?? {}) as Options;
    return yield* read(descriptor, toBufferOption(options.buffer), options);
  }
  return [yield* readInto(toDescriptor(descriptor), ...toRange(buffer, rest)), buffer];
}

/** Scripts read their input byte by byte with this, so it does without steps where it can. */
export function readSync(descriptor: unknown, buffer: unknown, ...rest: unknown[]): number {
  if (!ArrayBuffer.isView(buffer)) return runSync(read(descriptor, buffer, ...rest))[0];
  const file = fileOf(descriptor);
  const range = toRange(buffer, rest);
  const count = native.fileReadHere(file, range[0], range[1], true);
  return count >= 0 ? count : runSync(readInto(descriptor as number, ...range));
}

function toBufferOption(buffer: unknown = Buffer.alloc(16384)): unknown {
  toView(buffer);
  return buffer;
}

export function* write(descriptor: unknown, source: unknown, ...rest: unknown[]): Steps<Transfer> {
  const [data, position] =
    typeof source === "string"
      ? [toBytes(source, rest[1]), toPosition(typeof rest[0] === "string" ? null : rest[0])]
      : toRange(source, rest);
  return [yield* writeAll(toDescriptor(descriptor), data, position), source];
}

function toViews(buffers: unknown): Uint8Array[] {
  if (Array.isArray(buffers)) return buffers.map((buffer) => toView(buffer, "buffers"));
  throw invalidArgType("buffers", "an ArrayBufferView[]", buffers);
}

export function* readv(descriptor: unknown, buffers: unknown, position: unknown): Steps<Transfer> {
  const views = toViews(buffers);
  const all = Buffer.alloc(views.reduce((sum, view) => sum + view.length, 0));
  const count = yield* readInto(toDescriptor(descriptor), all, toPosition(position));
  let at = 0;
  for (const view of views) at += all.copy(view as Buffer, 0, at, count);
  return [count, buffers];
}

export function* writev(descriptor: unknown, buffers: unknown, position: unknown): Steps<Transfer> {
  return [yield* writeAll(toDescriptor(descriptor), Buffer.concat(toViews(buffers)), toPosition(position)), buffers];
}
