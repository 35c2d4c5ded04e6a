// What is known about a file, and changing it: by path, by a link's own path, or by descriptor.

import { FileOperation } from "../../ipc/files/files.capnp.ts";
import { Buffer } from "../node/node_buffer.bundle.ts";
import { decode, toInteger, toMode, toOptions, toPath, toSeconds } from "./arguments.ts";
import { ask, attempt, type Fields, type Steps } from "./broker.ts";
import { constants } from "./constants.ts";
import { fileOf } from "./descriptors.ts";
import { type Stats, toStats } from "./stats.ts";

/** Each with the letter that Node puts before the function's name. */
const SUBJECTS = {
  "": (path: unknown): Fields => ({ path: toPath(path) }),
  l: (path: unknown): Fields => ({ path: toPath(path), flags: constants.O_NOFOLLOW }),
  f: (descriptor: unknown): Fields => ({ file: fileOf(descriptor) }),
};
type Prefix = keyof typeof SUBJECTS;

const [ENOENT, ENOTDIR] = [2, 20];

function statBy(prefix: Prefix) {
  const [syscall, fieldsOf] = [`${prefix}stat`, SUBJECTS[prefix]];
  return function* (subject: unknown, settings?: unknown): Steps<Stats | undefined> {
    const { bigint, throwIfNoEntry } = toOptions(settings);
    const tolerates = (errno: number) => throwIfNoEntry === false && (errno === ENOENT || errno === ENOTDIR);
    const answer = yield* attempt(FileOperation.Stat, syscall, fieldsOf(subject), tolerates);
    return answer && toStats(answer.data, bigint);
  };
}

function truncateBy(prefix: Prefix) {
  return function* (subject: unknown, size: unknown = 0): Steps<void> {
    const length = Math.max(toInteger(size, "len", Number.MIN_SAFE_INTEGER), 0);
    yield* ask(FileOperation.Truncate, prefix ? "ftruncate" : "open", { ...SUBJECTS[prefix](subject), length });
  };
}

function chmodBy(prefix: Prefix) {
  return function* (subject: unknown, mode: unknown): Steps<void> {
    yield* ask(FileOperation.Chmod, `${prefix}chmod`, { ...SUBJECTS[prefix](subject), mode: toMode(mode) });
  };
}

function utimesBy(prefix: Prefix) {
  return function* (subject: unknown, atime: unknown, mtime: unknown): Steps<void> {
    const times = { accessed: toSeconds(atime, "atime"), modified: toSeconds(mtime, "mtime") };
    yield* ask(FileOperation.Utimes, `${prefix}utime`, { ...SUBJECTS[prefix](subject), ...times });
  };
}

function pathReader(operation: FileOperation, syscall: string) {
  return function* (path: unknown, settings?: unknown): Steps<string | Buffer> {
    const encoding = toOptions(settings).encoding ?? "utf8";
    return decode(Buffer.from((yield* ask(operation, syscall, { path: toPath(path) })).data), encoding);
  };
}

export const [stat, lstat, fstat] = [statBy(""), statBy("l"), statBy("f")];
export const [truncate, ftruncate] = [truncateBy(""), truncateBy("f")];
export const [chmod, fchmod] = [chmodBy(""), chmodBy("f")];
export const [utimes, lutimes, futimes] = [utimesBy(""), utimesBy("l"), utimesBy("f")];
export const realpath = pathReader(FileOperation.Realpath, "realpath");
export const readlink = pathReader(FileOperation.Readlink, "readlink");

export function* access(path: unknown, mode?: unknown): Steps<void> {
  yield* ask(FileOperation.Access, "access", { path: toPath(path), mode: toInteger(mode ?? 0, "mode", 0, 7) });
}

export function* exists(path: unknown): Steps<boolean> {
  try {
    return (yield* attempt(FileOperation.Access, "access", { path: toPath(path) }, () => true)) !== undefined;
  } catch {
    return false;
  }
}
