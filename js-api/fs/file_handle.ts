// https://nodejs.org/api/fs.html#class-filehandle
import { loadBuiltin } from "../lazy/lazy.ts";
import { toOptions } from "./arguments.ts";
import { runPromised, type Steps, systemError } from "./broker.ts";
import { readFile, writeFile } from "./contents.ts";
import { close, fsync, open, read, readv, type Transfer, write, writev } from "./descriptors.ts";
import { fchmod, fstat, ftruncate, futimes } from "./metadata.ts";
import { createReadStream, createWriteStream } from "./stream_classes.ts";

const EBADF = 9;

/** The names under which a promise gives the two results of each transfer. */
export const TRANSFER_NAMES = {
  read: ["bytesRead", "buffer"],
  readv: ["bytesRead", "buffers"],
  write: ["bytesWritten", "buffer"],
  writev: ["bytesWritten", "buffers"],
} as const;

export function named([count, source]: Transfer, [countName, sourceName]: readonly [string, string]): object {
  return { [countName]: count, [sourceName]: source };
}

const isChunks = (data: unknown): data is AsyncIterable<unknown> =>
  typeof data === "object" &&
  data !== null &&
  !ArrayBuffer.isView(data) &&
  (Symbol.asyncIterator in data || Symbol.iterator in data);

/** The promises' `writeFile` and `appendFile`, which also take a stream or other iterable. */
export async function writeChunks(file: unknown, data: unknown, settings: unknown, flag: string): Promise<void> {
  const options = { ...toOptions(settings) };
  options.flag ??= flag;
  if (!isChunks(data)) return runPromised(writeFile(file, data, options));
  const handle = file instanceof FileHandle ? file : await openHandle(file, options.flag, options.mode);
  try {
    for await (const chunk of data) await handle.writeFile(chunk, options);
  } finally {
    if (handle !== file) await handle.close();
  }
}

export async function openHandle(path: unknown, flags?: unknown, mode?: unknown): Promise<FileHandle> {
  return new FileHandle(await runPromised(open(path, flags, mode)));
}

/** A handle that is dropped unclosed would keep one of the tab's open files for good. */
const dropped = new FinalizationRegistry<number>((fd) => runPromised(close(fd)).catch(() => {}));

export class FileHandle {
  #fd: number;
  readonly #pending = new Set<Promise<unknown>>();
  #closed: Promise<void> | undefined;

  constructor(fd: number) {
    this.#fd = fd;
    dropped.register(this, fd, this);
  }

  get fd(): number {
    return this.#fd;
  }

  async #run<T>(syscall: string, steps: Steps<T>): Promise<T> {
    if (this.#fd < 0) throw systemError(EBADF, syscall, {}, "file closed");
    const result = runPromised(steps);
    this.#pending.add(result);
    try {
      return await result;
    } finally {
      this.#pending.delete(result);
    }
  }

  async read(...args: unknown[]) {
    return named(await this.#run("read", read(this.#fd, ...args)), TRANSFER_NAMES.read);
  }
  async readv(buffers: unknown, position?: unknown) {
    return named(await this.#run("read", readv(this.#fd, buffers, position)), TRANSFER_NAMES.readv);
  }
  async write(source: unknown, ...rest: unknown[]) {
    return named(await this.#run("write", write(this.#fd, source, ...rest)), TRANSFER_NAMES.write);
  }
  async writev(buffers: unknown, position?: unknown) {
    return named(await this.#run("write", writev(this.#fd, buffers, position)), TRANSFER_NAMES.writev);
  }
  readFile(options?: unknown) {
    return this.#run("read", readFile(this.#fd, options));
  }
  writeFile(data: unknown, options?: unknown): Promise<void> {
    if (isChunks(data)) return writeChunks(this, data, options, "w");
    return this.#run("write", writeFile(this.#fd, data, options));
  }
  appendFile(data: unknown, options?: unknown) {
    return this.writeFile(data, options);
  }
  stat(options?: unknown) {
    return this.#run("fstat", fstat(this.#fd, options));
  }
  truncate(length?: unknown) {
    return this.#run("ftruncate", ftruncate(this.#fd, length));
  }
  chmod(mode: unknown) {
    return this.#run("fchmod", fchmod(this.#fd, mode));
  }
  utimes(atime: unknown, mtime: unknown) {
    return this.#run("futime", futimes(this.#fd, atime, mtime));
  }
  sync() {
    return this.#run("fsync", fsync(this.#fd));
  }
  datasync() {
    return this.sync();
  }

  createReadStream(options?: unknown) {
    return createReadStream(undefined, { ...toOptions(options), fd: this });
  }
  createWriteStream(options?: unknown) {
    return createWriteStream(undefined, { ...toOptions(options), fd: this });
  }
  readableWebStream(options?: unknown) {
    const { Readable } = loadBuiltin("node:stream") as { Readable: { toWeb(stream: object): unknown } };
    return Readable.toWeb(this.createReadStream({ autoClose: toOptions(options).autoClose ?? false }));
  }

  async *readLines(options?: unknown): AsyncGenerator<string> {
    let line = "";
    for await (const text of this.createReadStream({
      encoding: "utf8",
      ...toOptions(options),
    }) as AsyncIterable<string>) {
      const [first, ...others] = text.split("\n");
      line += first;
      for (const next of others) {
        yield line.endsWith("\r") ? line.slice(0, -1) : line;
        line = next;
      }
    }
    if (line !== "") yield line;
  }

  /** Waits for what is under way. */
  close(): Promise<void> {
    const fd = this.#fd;
    this.#fd = -1;
    dropped.unregister(this);
    this.#closed ??= Promise.allSettled(this.#pending).then(() => runPromised(close(fd)));
    return this.#closed;
  }
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
