// Checks the types of options. The addon checks their ranges, and the names of limits and permissions.
import type { Entries } from "./native.ts";
import type { CallLimits, SandboxOptions } from "./types.ts";

/** Throws a TypeError unless the value is right. `path` names it. */
export type Check = (value: unknown, path: string) => void;

function describe(value: unknown): string {
  if (value === null || value === undefined || typeof value === "number") return String(value);
  if (Array.isArray(value)) return "an array";
  if (typeof value !== "object") return `a ${typeof value}`;
  const name = value.constructor?.name ?? "Object";
  return name === "Object" ? "an object" : `an instance of ${name}`;
}

function must(expected: string, test: (value: unknown) => boolean): Check {
  return (value, path) => {
    if (!test(value)) throw new TypeError(`${path} must be ${expected}, not ${describe(value)}`);
  };
}

export const aString = must("a string", (value) => typeof value === "string");
const aNumber = must("a number", (value) => typeof value === "number");
const aFunction = must("a function", (value) => typeof value === "function");
const aBoolean = must("true or false", (value) => typeof value === "boolean");
const aTime = must("a number that is not negative", (value) => typeof value === "number" && value >= 0);
export const someBytes = must(
  "a string or a Uint8Array",
  (value) => typeof value === "string" || ArrayBuffer.isView(value),
);
const aCount = must("a whole number", (value) => typeof value === "number" && value >>> 0 === value);
const anArray = must("an array of strings", Array.isArray);
const anObject = must(
  "an object",
  (value) => typeof value === "object" && value !== null && !(Symbol.iterator in value),
);

/** Of this realm or another. */
const aPlainObject = must("a plain object", (value) => {
  const prototype = Object.getPrototypeOf(Object(value));
  return value !== null && (prototype === null || Object.getPrototypeOf(prototype) === null);
});

const strings: Check = (value, path) => {
  anArray(value, path);
  for (const [i, item] of (value as unknown[]).entries()) aString(item, `${path}[${i}]`);
};

/** Its properties that are not undefined. */
export function entriesOf<T>(object: Readonly<Record<string, T | undefined>> | undefined): Entries<T> | undefined {
  return object && (Object.entries(object).filter(([, value]) => value !== undefined) as Entries<T>);
}

function each(check: Check, whole = anObject): Check {
  return (value, path) => {
    whole(value, path);
    for (const [name, item] of entriesOf(value as Record<string, unknown>) ?? []) check(item, `${path}.${name}`);
  };
}

function unless(isFine: (value: unknown) => boolean, check: Check): Check {
  return (value, path) => isFine(value) || check(value, path);
}

/** A check of a method's options, where `path` is the method's name. */
function options(checks: Record<string, Check>): Check {
  return (value, method) => {
    anObject(value, `the options of ${method}()`);
    for (const [name, item] of Object.entries(value as object)) {
      if (!Object.hasOwn(checks, name)) {
        throw new TypeError(`${method}() has no option "${name}"; it has ${Object.keys(checks).join(", ")}`);
      }
      if (item !== undefined) checks[name]?.(item, `the option ${name}`);
    }
  };
}

const call = { limits: each(aNumber), signal: must("an AbortSignal", (value) => value instanceof AbortSignal) };
const DEEPEST_GROUP = 16;

/** The methods of an instance are not its own, and the script would not get them. */
function hostGroup(value: unknown, path: string, depth = 0): void {
  aPlainObject(value, path);
  if (depth > DEEPEST_GROUP) throw new TypeError(`the option host has groups more than ${DEEPEST_GROUP} deep`);
  for (const [name, item] of entriesOf(value as Record<string, unknown>) ?? []) {
    if (name.includes("\0")) throw new TypeError(`a name in ${path} holds a NUL character`);
    if (typeof item === "object" && item !== null && !Array.isArray(item))
      hostGroup(item, `${path}.${name}`, depth + 1);
    else aFunction(item, `${path}.${name}`);
  }
}

const packages: Check = (value, path) => {
  anObject(value, path);
  const { from, allow, ...others } = value as Record<string, unknown>;
  aString(from, `${path}.from`);
  strings(allow, `${path}.allow`);
  for (const name of Object.keys(others)) throw new TypeError(`${path} has no "${name}"; it has from, allow`);
};

const common = {
  ...call,
  permissions: unless((value) => value === "none", each(strings)),
  cwd: aString,
  env: each(aString),
  name: aString,
  node: aBoolean,
  files: each(someBytes),
  packages,
  host: hostGroup,
  modules: unless((value) => typeof value === "function", each(aString)),
  fetch: aFunction,
};

export const checkStart = options({ program: aString, maxSandboxes: aCount, maxQueue: aCount });
export const checkSpawn = options({ ...common, onLog: aFunction, live: aBoolean });
export const checkClose = options({ drainMs: aTime });
export const checkTemplate = options({ setup: aString, filename: aString, ...common, onLog: aFunction });
export const checkExec = options({ stdin: someBytes, args: strings, filename: aString, ...common });
export const checkCall = options(call);
export const checkLoad = options({ filename: aString, ...call });
export const checkRun = options({ globals: anObject, filename: aString, ...call });

export const limitsOf = (limits: CallLimits | undefined) => entriesOf(limits as Record<string, number> | undefined);

export function toBytes(contents: string | Uint8Array): Uint8Array {
  return typeof contents === "string"
    ? Buffer.from(contents)
    : new Uint8Array(contents.buffer, contents.byteOffset, contents.byteLength);
}

/** In the form that addon/records.cc reads. */
export function commonRecord({
  limits,
  permissions,
  env,
  cwd,
  name,
  node,
  live,
  files,
  packages,
}: SandboxOptions): object {
  const lists = permissions === "none" ? undefined : entriesOf(permissions);
  const contents = entriesOf(files)?.map(([path, bytes]) => [path, toBytes(bytes)]);
  return {
    limits: limitsOf(limits),
    permissions: lists,
    env: entriesOf(env),
    cwd,
    name,
    node,
    live,
    files: contents,
    packages,
  };
}
