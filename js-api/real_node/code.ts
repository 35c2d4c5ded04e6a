// The files that the supervisor lets this context load as code. All that it tells of one is its contents.
// Loading iterates over no array, here and in its callers: as in Node.js, it works though a script has broken that.
import { Fault, type Format } from "../../ipc/context/supervisor.capnp.ts";
import { embedding } from "../embedding/embedding.ts";
import { type Code, native } from "../native.ts";
import { errorWithCode } from "./internals.ts";

declare module "../native.ts" {
  interface Native {
    /** It differs once a file may have changed. */
    fileEpoch(): number;
  }
}

export type Found = Extract<Code, [true, ...unknown[]]>;
export type Failed = Extract<Code, [false, ...unknown[]]>;

/** Node.js asks whether a file exists before it reads it, and often for a few others in between. */
const MOST_UNREAD = 64;
const MOST_FAILURES = 4096;

/** From a path as it was asked for to its file, with links resolved. */
const realPaths = new Map<string, string>();
const formats = new Map<string, Format>();
const unread = new Map<string, string>();
/** A search for a package asks for the same absent folders again and again. */
const failures = new Map<string, Failed>();
let epochOfUnread = 0;
/** The context's own script, which need not be a file. V8 keeps the same string. */
let own: [path: string, source: string] | undefined;
/** What a template has loaded. Its copies may have no grant for that, and need none. */
const readByTemplate = new Map<string, string>();

let read = native.readCode;

/** For a rehearsal, in which only these files exist. */
export function withFiles(files: Found[], body: () => void): void {
  read = (paths) => paths.map((path) => files.find((file) => file[1] === path) ?? [false, Fault.NotFound, ""]);
  try {
    body();
  } finally {
    read = native.readCode;
    for (const known of [realPaths, formats, unread, failures]) known.clear();
  }
}

export const readFiles = (paths: string[]): Code[] => read(paths);

function note(asked: string, { 1: path, 3: format }: Found): void {
  realPaths.set(asked, path).set(path, path);
  formats.set(path, format);
}

export function holdOwnScript(asked: string, code: Found): void {
  note(asked, code);
  own = [code[1], code[2]];
}

function dropStale(): void {
  const epoch = native.fileEpoch();
  if (epoch !== epochOfUnread || unread.size >= MOST_UNREAD) unread.clear();
  if (epoch !== epochOfUnread || failures.size >= MOST_FAILURES) failures.clear();
  epochOfUnread = epoch;
}

function remember(asked: string, code: Code): void {
  if (!code[0]) return void failures.set(asked, code);
  note(asked, code);
  unread.set(code[1], code[2]);
}

/** Gives the file's real path. */
export function find(path: string): string | Failed {
  const known = realPaths.get(path);
  if (known !== undefined) return known;
  dropStale();
  if (!failures.has(path)) {
    // A name without an ending is mostly followed by this one.
    const asked = /\.\w+$/.test(path) || path.endsWith("/node_modules") ? [path] : [path, `${path}.js`];
    const codes = read(asked);
    for (let i = 0; i < asked.length; i++) remember(asked[i] as string, codes[i] as Code);
  }
  return realPaths.get(path) ?? (failures.get(path) as Failed);
}

/** The `type` of the package that a file is in, if it has been found and goes by that. */
export const formatOf = (path: string): Format | undefined => formats.get(path);

export function toError({ 1: fault, 2: message }: Failed): Error {
  return errorWithCode(fault === Fault.NotAllowed ? "EACCES" : fault === Fault.NotFound ? "ENOENT" : "EIO", message);
}

export function sourceOf(path: string): string {
  const source = readSource(path);
  if (embedding.isTemplate()) readByTemplate.set(path, source);
  return source;
}

function readSource(path: string): string {
  dropStale();
  const source = own?.[0] === path ? own[1] : unread.get(path);
  unread.delete(path);
  if (source !== undefined) return source;
  const code = read([path])[0] as Code;
  if (code[0]) return code[2];
  if (readByTemplate.has(path)) return readByTemplate.get(path) as string;
  realPaths.delete(path);
  throw toError(code);
}

/** A fork of a template may have other files, and other grants. */
export function forgetFailures(): void {
  failures.clear();
}
