// Removing, moving, linking and copying.

import { FileOperation } from "../../ipc/files/files.capnp.ts";
import { nodeError } from "../node/node.bundle.ts";
import { type Options, toInteger, toOptions, toPath } from "./arguments.ts";
import { ask, type Steps } from "./broker.ts";
import { constants } from "./constants.ts";
import { join, list, mkdir } from "./folders.ts";
import { lstat, readlink, realpath, stat, utimes } from "./metadata.ts";
import type { Stats } from "./stats.ts";

export function* unlink(path: unknown): Steps<void> {
  yield* ask(FileOperation.Unlink, "unlink", { path: toPath(path) });
}

export function* rmdir(path: unknown, settings?: unknown): Steps<void> {
  // Node has dropped `recursive`, but much code from before that has it.
  yield* ask(toOptions(settings).recursive ? FileOperation.RemoveTree : FileOperation.Rmdir, "rmdir", {
    path: toPath(path),
  });
}

export function* rm(value: unknown, settings?: unknown): Steps<void> {
  const [path, { force, recursive }] = [toPath(value), toOptions(settings)];
  const found = yield* lstat(path, { throwIfNoEntry: !force });
  if (found?.isDirectory() && !recursive) {
    throw nodeError(Error, "ERR_FS_EISDIR", `Path is a directory: rm returned EISDIR (is a directory) ${path}`);
  }
  if (found) yield* ask(recursive ? FileOperation.RemoveTree : FileOperation.Unlink, "rm", { path });
}

function withTwoPaths(operation: FileOperation, syscall: string, first: string, second: string) {
  return function* (path: unknown, other: unknown): Steps<void> {
    yield* ask(operation, syscall, { path: toPath(path, first), other: toPath(other, second) });
  };
}

export const rename = withTwoPaths(FileOperation.Rename, "rename", "oldPath", "newPath");
export const link = withTwoPaths(FileOperation.Link, "link", "existingPath", "newPath");
export const symlink = withTwoPaths(FileOperation.Symlink, "symlink", "target", "path");

export function* copyFile(source: unknown, destination: unknown, mode?: unknown): Steps<void> {
  const flags = toInteger(mode ?? 0, "mode", 0, 7) & constants.COPYFILE_EXCL ? constants.O_EXCL : 0;
  yield* ask(FileOperation.Copy, "copyfile", {
    path: toPath(source, "src"),
    other: toPath(destination, "dest"),
    flags,
  });
}

function* copyFolder(from: string, to: string, mode: number, options: Options): Steps<void> {
  if (!options.recursive) throw nodeError(Error, "ERR_FS_EISDIR", `Recursive option is required to copy ${from}`);
  const entries = yield* list(from);
  yield* mkdir(to, { recursive: true, mode: mode | constants.S_IRWXU });
  if (join(`${yield* realpath(to)}`, "").startsWith(join(`${yield* realpath(from)}`, ""))) {
    throw nodeError(Error, "ERR_FS_CP_EINVAL", `Cannot copy ${from} to a subdirectory of self ${to}`);
  }
  for (const { name } of entries) yield* copyTree(join(from, name), join(to, name), options);
}

function* copyTree(from: string, to: string, options: Options): Steps<void> {
  const wanted = typeof options.filter !== "function" || options.filter(from, to);
  if (wanted instanceof Promise) throw nodeError(TypeError, "ERR_INVALID_RETURN_VALUE", "filter must not be async");
  if (!wanted) return;
  const source = (yield* (options.dereference ? stat : lstat)(from)) as Stats;
  if (source.isDirectory()) return yield* copyFolder(from, to, source.mode, options);
  const existing = yield* lstat(to, { throwIfNoEntry: false });
  if (existing && options.force === false) {
    if (options.errorOnExist) throw nodeError(Error, "ERR_FS_CP_EEXIST", `${to} already exists`);
    return;
  }
  if (existing?.ino === source.ino && existing.dev === source.dev) {
    throw nodeError(Error, "ERR_FS_CP_EINVAL", `src and dest cannot be the same ${to}`);
  }
  if (existing) yield* unlink(to);
  if (source.isSymbolicLink()) return yield* symlink(yield* readlink(from), to);
  yield* copyFile(from, to, options.mode);
  if (options.preserveTimestamps) yield* utimes(to, source.atime, source.mtime);
}

export function* cp(source: unknown, destination: unknown, settings?: unknown): Steps<void> {
  const [from, to, options] = [toPath(source, "src"), toPath(destination, "dest"), toOptions(settings)];
  const parent = to.slice(0, Math.max(to.lastIndexOf("/"), 0));
  // If that is not granted, it may well be there all the same.
  if (parent && (yield* isMissing(parent))) yield* mkdir(parent, { recursive: true });
  yield* copyTree(from, to, options);
}

function* isMissing(path: string): Steps<boolean> {
  try {
    return !(yield* stat(path, { throwIfNoEntry: false }));
  } catch {
    return false;
  }
}
