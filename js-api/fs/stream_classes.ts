// `fs.ReadStream` and `fs.WriteStream`. They get their methods with the first stream, since those need all of
// `stream`. They are plain functions because packages such as graceful-fs call them on an object of their own.
import { loadBundle } from "../lazy/lazy.ts";

const streams = () => loadBundle<typeof import("./fs_streams.bundle.ts")>("fs_streams");

export function ReadStream(this: unknown, path: unknown, options?: unknown): object {
  return streams().initReadStream(
    this instanceof ReadStream ? this : Object.create(ReadStream.prototype),
    path,
    options,
  );
}

export function WriteStream(this: unknown, path: unknown, options?: unknown): object {
  const stream = this instanceof WriteStream ? this : Object.create(WriteStream.prototype);
  return streams().initWriteStream(stream, path, options);
}

export const createReadStream = (path: unknown, options?: unknown) => ReadStream.call(undefined, path, options);
export const createWriteStream = (path: unknown, options?: unknown) => WriteStream.call(undefined, path, options);
