// Listing and making folders.

import { FileOperation } from "../../ipc/files/files.capnp.ts";
import { nodeError } from "../node/node.bundle.ts";
import { Buffer } from "../node/node_buffer.bundle.ts";
import { encodeName, toMode, toOptions, toPath } from "./arguments.ts";
import { ask, type Callback, codeOf, run, runPromised, runSync, type Steps } from "./broker.ts";
import { constants } from "./constants.ts";
import { close } from "./descriptors.ts";
import { Dirent } from "./stats.ts";

export const join = (folder: string, name: string) => (folder.endsWith("/") ? folder + name : `${folder}/${name}`);

/** Sorted by name, as in Node. */
export function* list(path: string, syscall = "scandir"): Steps<Dirent[]> {
  const entries: Dirent[] = [];
  let { data, file } = yield* ask(FileOperation.ReadFolder, syscall, { path });
  try {
    while (data.byteLength > 0) {
      for (const entry of Buffer.from(data).toString().split("\0").slice(0, -1)) {
        entries.push(new Dirent(entry.slice(1), entry.charCodeAt(0), path));
      }
      if (file === 0) break;
      ({ data } = yield* ask(FileOperation.List, syscall, { file }));
    }
  } finally {
    yield* close(file);
  }
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Each entry with its path below `path`. Links are not followed. */
function* listTree(path: string, recursive: unknown, syscall?: string): Steps<[Dirent, string][]> {
  const found = (yield* list(path, syscall)).map((entry): [Dirent, string] => [entry, entry.name]);
  for (const [entry, below] of recursive ? found : []) {
    if (!entry.isDirectory()) continue;
    for (const inner of yield* list(join(path, below), syscall)) found.push([inner, join(below, inner.name)]);
  }
  return found;
}

export function* readdir(path: unknown, settings?: unknown): Steps<unknown[]> {
  const options = toOptions(settings);
  return (yield* listTree(toPath(path), options.recursive)).map(([entry, below]) =>
    options.withFileTypes
      ? Object.assign(entry, { name: encodeName(entry.name, options) })
      : encodeName(below, options),
  );
}

/** https://nodejs.org/api/fs.html#class-fsdir. It has the entries of the time when it was opened. */
export class Dir {
  readonly path: string;
  #entries: Iterator<Dirent> | undefined;

  constructor(path: string, entries: Dirent[]) {
    this.path = path;
    this.#entries = entries.values();
  }

  // biome-ignore lint/correctness/useYield: it has the form of the other steps, and needs no request
  *#next(closes: boolean): Steps<Dirent | null | undefined> {
    if (!this.#entries) throw nodeError(Error, "ERR_DIR_CLOSED", "Directory handle was closed");
    if (!closes) return this.#entries.next().value ?? null;
    this.#entries = undefined;
    return undefined;
  }

  read(callback?: Callback<unknown>) {
    return callback ? run(this.#next(false), callback) : runPromised(this.#next(false));
  }
  readSync() {
    return runSync(this.#next(false));
  }
  close(callback?: Callback<unknown>) {
    return callback ? run(this.#next(true), callback) : runPromised(this.#next(true));
  }
  closeSync(): void {
    runSync(this.#next(true));
  }
  [Symbol.dispose](): void {
    this.#entries = undefined;
  }

  async *[Symbol.asyncIterator]() {
    try {
      for (let entry = this.readSync(); entry; entry = this.readSync()) yield entry;
    } finally {
      this.#entries = undefined;
    }
  }
}

export function* opendir(value: unknown, settings?: unknown): Steps<Dir> {
  const path = toPath(value);
  const found = yield* listTree(path, toOptions(settings).recursive, "opendir");
  return new Dir(
    path,
    found.map(([entry]) => entry),
  );
}

/** Returns the first folder that it made. */
function* makeWithParents(path: string, mode: number): Steps<string | undefined> {
  function* make(): Steps<string | undefined> {
    return (yield* ask(FileOperation.Mkdir, "mkdir", { path, mode })).number > 0 ? path : undefined;
  }
  try {
    return yield* make();
  } catch (error) {
    const parent = path.replace(/\/+[^/]+\/*$/, "");
    if (codeOf(error) !== "ENOENT" || parent === path || parent === "") throw error;
    const first = yield* makeWithParents(parent, mode);
    const last = yield* make();
    return first ?? last;
  }
}

export function* mkdir(value: unknown, settings?: unknown): Steps<string | undefined> {
  const options = typeof settings === "object" ? toOptions(settings) : { mode: settings };
  const [path, mode] = [toPath(value), toMode(options.mode, 0o777)];
  if (options.recursive) return yield* makeWithParents(path, mode);
  yield* ask(FileOperation.Mkdir, "mkdir", { path, mode, flags: constants.O_EXCL });
  return undefined;
}

export function* mkdtemp(value: unknown, settings?: unknown): Steps<string | Buffer> {
  const [prefix, options] = [toPath(value, "prefix"), toOptions(settings)];
  for (let triesLeft = 100; ; triesLeft--) {
    const path =
      prefix +
      Math.floor(Math.random() * 36 ** 6)
        .toString(36)
        .padStart(6, "0");
    try {
      yield* ask(FileOperation.Mkdir, "mkdtemp", { path, mode: 0o700, flags: constants.O_EXCL });
      return encodeName(path, options);
    } catch (error) {
      if (codeOf(error) !== "EEXIST" || triesLeft === 0) throw error;
    }
  }
}
