// https://nodejs.org/api/fs.html#class-fsstats and #class-fsdirent
import type { Buffer } from "../node/node_buffer.bundle.ts";
import { constants } from "./constants.ts";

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

/** The numbers are in the order of `describe` in supervisor/services/files/operation.cc. */
export function toStats(data: ArrayBuffer, bigint: unknown): Stats {
  const numbers = new Float64Array(data);
  const field = (at: number) => (bigint ? BigInt(numbers[at] as number) : numbers[at]) as number;
  // One by one, which V8 does several times faster than by names from a list.
  const stats = new Stats();
  stats.dev = field(0);
  stats.mode = field(1);
  stats.nlink = field(2);
  stats.uid = field(3);
  stats.gid = field(4);
  stats.rdev = field(5);
  stats.blksize = field(6);
  stats.ino = field(7);
  stats.size = field(8);
  stats.blocks = field(9);
  if (bigint) return withExactTimes(stats, numbers.subarray(10));
  const time = (at: number) => (numbers[at] as number) * 1e3 + (numbers[at + 1] as number) / 1e6;
  stats.atimeMs = time(10);
  stats.mtimeMs = time(12);
  stats.ctimeMs = time(14);
  stats.birthtimeMs = time(16);
  return stats;
}

/** Each time is its seconds and nanoseconds. */
function withExactTimes(stats: Stats, numbers: Float64Array): Stats {
  for (const [i, time] of TIMES.entries()) {
    const exact = BigInt(numbers[2 * i] as number) * 1_000_000_000n + BigInt(numbers[2 * i + 1] as number);
    stats[`${time}Ms`] = exact / 1_000_000n;
    stats[`${time}Ns`] = exact;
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
