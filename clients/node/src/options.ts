// Checks the types of options. The addon checks their ranges, and the names of limits and permissions.
import type { Entries } from "./native.ts";
import type { CallLimits, CommonOptions } from "./types.ts";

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
const common = {
  ...call,
  permissions: unless((value) => value === "none", each(strings)),
  cwd: aString,
  env: each(aString),
  name: aString,
};
const sandbox = {
  ...common,
  // The methods of an instance are not its own, and the script would not get them.
  host: each(aFunction, aPlainObject),
  modules: unless((value) => typeof value === "function", each(aString)),
  fetch: aFunction,
  onLog: aFunction,
};
const stdin = must("a string or a Uint8Array", (value) => typeof value === "string" || ArrayBuffer.isView(value));

export const checkStart = options({ program: aString, maxSandboxes: aCount, maxQueue: aCount });
export const checkSpawn = options(sandbox);
export const checkTemplate = options({ setup: aString, filename: aString, ...sandbox });
export const checkExec = options({ stdin, args: strings, filename: aString, ...common });
export const checkCall = options(call);
export const checkLoad = options({ filename: aString, ...call });
export const checkRun = options({ globals: anObject, filename: aString, ...call });

export const limitsOf = (limits: CallLimits | undefined) => entriesOf(limits as Record<string, number> | undefined);

/** In the form that addon/records.cc reads. */
export function commonRecord({ limits, permissions, env, cwd, name }: CommonOptions): object {
  const lists = permissions === "none" ? undefined : entriesOf(permissions);
  return { limits: limitsOf(limits), permissions: lists, env: entriesOf(env), cwd, name };
}
