// https://nodejs.org/api/fs.html#class-fsstats and #class-fsdirent
import type { Buffer } from "../node/node_buffer.bundle.ts";
import { constants } from "./constants.ts";

/** In the order of `describe` in supervisor/services/files/operation.cc. Each time is its seconds and nanoseconds. */
const FIELDS = ["dev", "mode", "nlink", "uid", "gid", "rdev", "blksize", "ino", "size", "blocks"];
const TIMES = ["atime", "mtime", "ctime", "birthtime"];

const FORMAT = Symbol("format");

abstract class Typed {
  abstract [FORMAT](): number;

  isFile(): boolean {
    return this[FORMAT]() === constants.S_IFREG;
  }
  isDirectory(): boolean {
    return this[FORMAT]() === constants.S_IFDIR;
  }
  isSymbolicLink(): boolean {
    return this[FORMAT]() === constants.S_IFLNK;
  }
  isFIFO(): boolean {
    return this[FORMAT]() === constants.S_IFIFO;
  }
  isSocket(): boolean {
    return this[FORMAT]() === constants.S_IFSOCK;
  }
  isBlockDevice(): boolean {
    return this[FORMAT]() === constants.S_IFBLK;
  }
  isCharacterDevice(): boolean {
    return this[FORMAT]() === constants.S_IFCHR;
  }
}

export class Stats extends Typed {
  [field: string]: unknown;
  declare dev: number;
  declare ino: number;
  declare mode: number;
  declare size: number;

  [FORMAT](): number {
    return Number(this.mode) & constants.S_IFMT;
  }
}

for (const time of TIMES) {
  function set(this: Stats, value: unknown): void {
    Object.defineProperty(this, time, { value, writable: true, enumerable: true, configurable: true });
  }
  function get(this: Stats): unknown {
    set.call(this, new Date(Math.round(Number(this[`${time}Ms`]))));
    return this[time];
  }
  Object.defineProperty(Stats.prototype, time, { get, set, enumerable: true, configurable: true });
}

const MILLISECONDS = TIMES.map((time) => `${time}Ms`);

export function toStats(data: ArrayBuffer, bigint: unknown): Stats {
  const numbers = new Float64Array(data);
  const stats = new Stats();
  let at = 0;
  for (const field of FIELDS) stats[field] = bigint ? BigInt(numbers[at++] as number) : numbers[at++];
  for (const field of MILLISECONDS) {
    const [seconds, nanoseconds] = [numbers[at++] as number, numbers[at++] as number];
    const exact = bigint ? BigInt(seconds) * 1_000_000_000n + BigInt(nanoseconds) : undefined;
    stats[field] = exact === undefined ? seconds * 1e3 + nanoseconds / 1e6 : exact / 1_000_000n;
    if (exact !== undefined) stats[field.replace("Ms", "Ns")] = exact;
  }
  return stats;
}

export class Dirent<Name extends string | Buffer = string> extends Typed {
  name: Name;
  parentPath: string;
  readonly #type: number;

  /** `type` is a d_type. */
  constructor(name: Name, type: number, parentPath: string) {
    super();
    this.name = name;
    this.parentPath = parentPath;
    this.#type = type;
  }

  [FORMAT](): number {
    return this.#type << 12;
  }
}
