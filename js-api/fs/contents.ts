// Whole files. A small one takes a single request.

import { FileOperation } from "../../ipc/files/files.capnp.ts";
import { native } from "../native.ts";
import { nodeError } from "../node/node.bundle.ts";
import { Buffer } from "../node/node_buffer.bundle.ts";
import {
  decode,
  type Options,
  stopIfAborted,
  toBytes,
  toDescriptor,
  toFlags,
  toMode,
  toOptions,
  toPath,
} from "./arguments.ts";
import { ask, MAX_CHUNK, nextTurn, type Steps } from "./broker.ts";
import { adopt, close, fsync, open, readSome, standardDescriptorOf, writeAll } from "./descriptors.ts";

const LARGEST_FILE = 2 ** 31 - 1;
const SMALLEST_PIECE = 64 * 1024;

/** A descriptor, or else a path. */
function toTarget(value: unknown): number | string {
  const descriptor = (value as { fd?: unknown } | undefined)?.fd ?? value;
  if (typeof descriptor === "number") return toDescriptor(descriptor);
  const path = toPath(value);
  return standardDescriptorOf(path) >= 0 ? standardDescriptorOf(path) : path;
}

function checkSize(size: number): void {
  if (size <= LARGEST_FILE) return;
  throw nodeError(RangeError, "ERR_FS_FILE_TOO_LARGE", `File size (${size}) is greater than 2 GiB`);
}

/** `size` is zero if it is not known. */
function* readToEnd(descriptor: number, size: number, options: Options): Steps<Buffer> {
  const pieces: Buffer[] = [];
  let total = 0;
  for (let ended = false; !ended; ) {
    checkSize(size || total);
    const length = size || Math.max(SMALLEST_PIECE, total >> 2);
    const piece = Buffer.from((size > 0 && native.fileNewBuffer(size)) || new ArrayBuffer(length));
    let filled = 0;
    while (!ended && filled < piece.length) {
      yield* stopIfAborted(options);
      const count = yield* readSome(descriptor, piece.subarray(filled), -1);
      filled += count;
      ended = count === 0 || filled === size;
    }
    pieces.push(piece.subarray(0, filled) as Buffer);
    total += filled;
  }
  return size > 0 ? (pieces[0] as Buffer) : Buffer.concat(pieces);
}

function* readBytes(target: number | string, options: Options): Steps<Buffer> {
  if (typeof target === "number") return yield* readToEnd(target, 0, options);
  const answer = yield* ask(FileOperation.ReadFile, "open", { path: target, flags: toFlags(options.flag ?? "r") });
  if (answer.file === 0) return answer.data.byteLength > 0 ? Buffer.from(answer.data) : Buffer.alloc(0);
  try {
    return yield* readToEnd(adopt(answer), answer.lendable ? answer.number : 0, options);
  } finally {
    yield* close(answer.file);
  }
}

/** In Node a whole file takes several turns of the loop, so programs count on an immediate running first. */
function* afterImmediates<T>(steps: Steps<T>, options: Options): Steps<T> {
  yield* stopIfAborted(options);
  const result = yield* steps;
  yield* nextTurn();
  yield* stopIfAborted(options);
  return result;
}

export function* readFile(file: unknown, settings: unknown): Steps<Buffer | string> {
  const options = toOptions(settings);
  return decode(yield* afterImmediates(readBytes(toTarget(file), options), options), options.encoding);
}

function* writeTo(descriptor: number, data: Uint8Array, options: Options): Steps<void> {
  for (let at = 0; at < data.length; at += MAX_CHUNK) {
    yield* stopIfAborted(options);
    yield* writeAll(descriptor, data.subarray(at, at + MAX_CHUNK), -1);
  }
  if (options.flush) yield* fsync(descriptor);
}

function* writeBytes(target: number | string, data: Uint8Array, flag: unknown, options: Options): Steps<void> {
  if (typeof target === "number") return yield* writeTo(target, data, options);
  const [flags, mode] = [toFlags(flag), toMode(options.mode, 0o666)];
  const file =
    data.length > MAX_CHUNK || options.flush
      ? yield* open(target, flags, mode)
      : (yield* ask(FileOperation.WriteFile, "open", { path: target, flags, mode, data })).file;
  if (file === 0) return;
  try {
    yield* writeTo(file, data, options);
  } finally {
    yield* close(file);
  }
}

function writer(defaultFlag: string) {
  return function* (file: unknown, data: unknown, settings: unknown): Steps<void> {
    const options = toOptions(settings);
    const steps = writeBytes(toTarget(file), toBytes(data, options.encoding), options.flag ?? defaultFlag, options);
    yield* afterImmediates(steps, options);
  };
}

export const writeFile = writer("w");
export const appendFile = writer("a");
