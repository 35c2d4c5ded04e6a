// https://nodejs.org/api/fs.html: each function in its three styles.
import { nodeError, validateFunction } from "../node/node.bundle.ts";
import { toInteger, toOptions, toPath } from "./arguments.ts";
import { run, runPromised, runSync, type Steps } from "./broker.ts";
import { constants } from "./constants.ts";
import { appendFile, readFile, writeFile } from "./contents.ts";
import {
  close,
  fsync,
  isTerminal,
  open,
  read,
  readSome,
  readSync,
  readv,
  type Transfer,
  write,
  writeAll,
  writev,
} from "./descriptors.ts";
import { named, openHandle, TRANSFER_NAMES, writeChunks } from "./file_handle.ts";
import { Dir, mkdir, mkdtemp, opendir, readdir } from "./folders.ts";
import * as metadata from "./metadata.ts";
import * as names from "./names.ts";
import { Dirent, Stats } from "./stats.ts";
import { createReadStream, createWriteStream, ReadStream, WriteStream } from "./stream_classes.ts";

type Implementation = (...args: unknown[]) => Steps<unknown>;
type Api = Record<string, unknown>;

const PROMISIFY = Symbol.for("nodejs.util.promisify.custom");
/** Packages wrap these as they load, so they exist, and say what they are when they are called. */
const ABSENT = ["chown", "fchown", "lchown", "glob", "statfs", "watch", "watchFile", "unwatchFile"];

const { exists, fchmod, fstat, ftruncate, futimes, ...byPath } = metadata;
const WITH_PROMISES = { ...byPath, ...names, mkdir, mkdtemp, opendir, readdir, readFile };
const WITHOUT_PROMISES = {
  appendFile,
  writeFile,
  open,
  close,
  fchmod,
  fstat,
  ftruncate,
  futimes,
  fsync,
  fdatasync: fsync,
};
const TRANSFERS = { read, readv, write, writev };

const fs: Api = { constants, Dir, Dirent, Stats, ReadStream, WriteStream, createReadStream, createWriteStream };
export const promises: Api = {
  constants,
  open: openHandle,
  writeFile: (file: unknown, data: unknown, options?: unknown) => writeChunks(file, data, options, "w"),
  appendFile: (file: unknown, data: unknown, options?: unknown) => writeChunks(file, data, options, "a"),
};
fs.promises = promises;

function define<T extends object>(api: Api, name: string, value: T): T {
  api[name] = Object.defineProperty(value, "name", { value: name });
  return value;
}

/** `toResults` gives what the callback gets after its null. */
function withCallback(implementation: Implementation, toResults: (result: unknown) => unknown[]) {
  return (...args: unknown[]): void => {
    while (args.length > 0 && args.at(-1) === undefined) args.pop();
    // Only `close` may go without.
    const callback = implementation === close && args.length === 1 ? throwIfFailed : args.pop();
    validateFunction(callback, "cb");
    run(implementation(...args), (error, result) => (error ? callback(error) : callback(null, ...toResults(result))));
  };
}

function throwIfFailed(error: unknown): void {
  if (error) throw error;
}

for (const [name, steps] of Object.entries<Implementation>({ ...WITH_PROMISES, ...WITHOUT_PROMISES })) {
  define(
    fs,
    name,
    withCallback(steps, (result) => (result === undefined ? [] : [result])),
  );
  define(fs, `${name}Sync`, (...args: unknown[]) => runSync(steps(...args)));
  if (name in WITH_PROMISES) define(promises, name, (...args: unknown[]) => runPromised(steps(...args)));
}

for (const [name, steps] of Object.entries<Implementation>(TRANSFERS)) {
  const promisified = async (...args: unknown[]) =>
    named((await runPromised(steps(...args))) as Transfer, TRANSFER_NAMES[name as keyof typeof TRANSFERS]);
  Object.assign(
    define(
      fs,
      name,
      withCallback(steps, (result) => result as Transfer),
    ),
    { [PROMISIFY]: promisified },
  );
  const sync = (...args: unknown[]) => (runSync(steps(...args)) as Transfer)[0];
  define(fs, `${name}Sync`, steps === read ? readSync : sync);
}

function existsWithCallback(path: unknown, callback: unknown): void {
  validateFunction(callback, "cb");
  run(exists(path), (_error, found) => callback(found));
}
Object.assign(define(fs, "exists", existsWithCallback), { [PROMISIFY]: (path: unknown) => runPromised(exists(path)) });
define(fs, "existsSync", (path: unknown) => runSync(exists(path)));

for (const name of ["realpath", "realpathSync"]) Object.assign(fs[name] as object, { native: fs[name] });

for (const name of ABSENT) {
  const refuse = () => {
    throw nodeError(Error, "ENOSYS", `fs.${name} is not available in Bulkhead`);
  };
  fs[name] = refuse;
  promises[name] = async () => refuse();
  if (!name.includes("watch")) fs[`${name}Sync`] = refuse;
}

// For fs_streams.bundle.ts, since a file can be in only one bundle. Scripts see only the default export.
export {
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
};

export default fs;
