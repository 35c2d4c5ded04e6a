// The file functions of Node.js that go round libuv, or that look at more than the path which they were given.
import "./watching.ts";
import { native } from "../native.ts";
import {
  afterLoading,
  aroundLoading,
  binding,
  errors,
  type Internal,
  internal,
  type Method,
  replace,
  whileReplaced,
} from "./internals.ts";
import { describeStatus } from "./reasons.ts";

declare module "../native.ts" {
  interface Native {
    /** While that is so, a small file is opened, read and closed in one call to the supervisor. */
    setReadsWhole(isSo: boolean): void;
    /** Returns libuv's status. */
    removeTree(path: Uint8Array): number;
  }
}

const fs = internal("fs");
const paths = internal("path");
const { Buffer } = internal("buffer");
const { toPathIfFileURL } = internal("internal/url");
const fsBinding = binding("fs");
const { errno } = binding("constants").os;

replace(fs, "readFileSync", (read) => (path, options) => {
  native.setReadsWhole(true);
  try {
    return read(path, options);
  } finally {
    native.setReadsWhole(false);
  }
});

// Node.js looks at each folder on the way, of which a grant covers only the last ones.
const isRefusal = (error: Internal): boolean => error?.code === "EACCES";
const absolute = (path: unknown): string => paths.resolve(`${toPathIfFileURL(path)}`);

replace(fs, "realpathSync", (walk) => (path, options) => {
  try {
    return walk(path, options);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return (walk as Internal).native(absolute(path), options);
  }
});

replace(fs, "realpath", (walk) => (path, options, callback = options) => {
  if (typeof callback !== "function") return walk(path, options, callback);
  const settings = callback === options ? undefined : options;
  return walk(path, settings, (error: unknown, ...found: unknown[]) =>
    isRefusal(error) ? (walk as Internal).native(absolute(path), settings, callback) : callback(error, ...found),
  );
});

fsBinding.rmSync = (path: string | Uint8Array, _retries: number, isRecursive: boolean): void => {
  try {
    if (!isRecursive) return void fsBinding.unlink(path);
    const status = native.removeTree(Buffer.from(path));
    if (status < 0)
      throw new errors.UVException({ errno: status, message: describeStatus(status), syscall: "rm", path });
  } catch (error) {
    if ((error as Internal).code !== "ENOENT") throw error;
  }
};

function copyError(name: string, code: string, message: string, path: string): Error {
  return new errors.codes[`ERR_FS_${name}`]({ message, path, syscall: "cp", errno: errno[code], code });
}

/** For a path whose last parts may not exist yet, or may lie above the grants. */
function withoutLinks(path: string): string {
  const whole = absolute(path);
  try {
    return fs.realpathSync.native(whole);
  } catch {
    return whole === "/" ? whole : paths.join(withoutLinks(paths.dirname(whole)), paths.basename(whole));
  }
}

fsBinding.cpSyncCheckPaths = (source: string, target: string, followsLinks: boolean, isRecursive: boolean): void => {
  const stat = followsLinks ? fs.statSync : fs.lstatSync;
  const [from, to] = [stat(source), stat(target, { throwIfNoEntry: false })];
  const refuse = (name: string, code: string, message: string) => {
    throw copyError(name, code, message, target);
  };
  const isFolder = from.isDirectory();
  if (to?.ino === from.ino && to.dev === from.dev)
    refuse("CP_EINVAL", "EINVAL", `src and dest cannot be the same ${target}`);
  if (to && isFolder && !to.isDirectory())
    refuse("CP_DIR_TO_NON_DIR", "EISDIR", `cannot overwrite non-directory ${target} with directory ${source}`);
  if (!isFolder && to?.isDirectory())
    refuse("CP_NON_DIR_TO_DIR", "ENOTDIR", `cannot overwrite directory ${target} with non-directory ${source}`);
  if (isFolder && withoutLinks(target).startsWith(`${withoutLinks(source)}/`))
    refuse("CP_EINVAL", "EINVAL", `cannot copy ${source} into itself, to ${target}`);
  if (isFolder && !isRecursive) refuse("EISDIR", "EISDIR", `${source} is a directory, and \`recursive\` is not set`);
  if (from.isSocket()) refuse("CP_SOCKET", "EINVAL", `cannot copy the socket ${source}`);
  if (from.isFIFO()) refuse("CP_FIFO_PIPE", "EINVAL", `cannot copy the FIFO ${source}`);
  const parent = paths.dirname(absolute(target));
  try {
    fs.mkdirSync(parent, { recursive: true });
  } catch (error) {
    // The target itself may be what is granted.
    if (!isRefusal(error)) throw error;
  }
};

fsBinding.cpSyncOverrideFile = (source: string, target: string, mode: number, keepsTimes: boolean): void => {
  fs.unlinkSync(target);
  fs.copyFileSync(source, target, mode);
  const { atime, mtime } = fs.statSync(source);
  if (keepsTimes) fs.utimesSync(target, atime, mtime);
};

/** With a filter, Node.js copies a folder in JavaScript. */
const withFilter = (copy: Method) => (source: unknown, target: unknown, options: Internal) =>
  copy(source, target, { ...options, filter: options.filter ?? (() => true) });

afterLoading("internal/fs/cp/cp-sync", (exports) => replace(exports, "cpSyncFn", withFilter));

aroundLoading("internal/fs/cp/cp", (load) => {
  // It looks at each folder above the target, to see that none is the source. One outside the grants is not.
  const passRefusals = (stat: Method) => (path: string, options: unknown) =>
    stat(path, options).catch((error: unknown) =>
      isRefusal(error) ? { isDirectory: () => true } : Promise.reject(error),
    );
  replace(whileReplaced(internal("fs/promises"), "stat", passRefusals, load), "cpFn", withFilter);
});
