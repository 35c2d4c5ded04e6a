// What Node's modules have in common: https://nodejs.org/api/errors.html#nodejs-error-codes
import { inspect } from "../console/inspect.ts";

type CodedError<T = Error> = T & { code: string };

const LONGEST_SHOWN_VALUE = 128;

export function nodeError<T extends Error>(type: new (text: string) => T, code: string, text: string): CodedError<T> {
  return Object.assign(new type(text), { code });
}

function show(value: unknown): string {
  const text = inspect(value, { depth: 0 });
  return text.length > LONGEST_SHOWN_VALUE ? `${text.slice(0, LONGEST_SHOWN_VALUE)}...` : text;
}

function describeType(value: unknown): string {
  if (value === undefined || value === null) return `${value}`;
  if (typeof value === "function") return `function ${value.name}`;
  if (typeof value !== "object") return `type ${typeof value} (${show(value)})`;
  return value.constructor?.name ? `an instance of ${value.constructor.name}` : show(value);
}

const kindOf = (name: string) => (name.includes(".") ? "property" : "argument");

/** `expected` follows "must be". */
export function invalidArgType(name: string, expected: string, actual: unknown): CodedError {
  const message = `The "${name}" ${kindOf(name)} must be ${expected}. Received ${describeType(actual)}`;
  return nodeError(TypeError, "ERR_INVALID_ARG_TYPE", message);
}

export function invalidArgValue(name: string, value: unknown, reason = "is invalid"): CodedError {
  const message = `The ${kindOf(name)} '${name}' ${reason}. Received ${show(value)}`;
  return nodeError(TypeError, "ERR_INVALID_ARG_VALUE", message);
}

export function outOfRange(name: string, range: string, actual: unknown): CodedError {
  const message = `The value of "${name}" is out of range. It must be ${range}. Received ${show(actual)}`;
  return nodeError(RangeError, "ERR_OUT_OF_RANGE", message);
}

export function abortError(signal: { reason: unknown }): CodedError {
  const error = new Error("The operation was aborted", { cause: signal.reason });
  return Object.assign(error, { code: "ABORT_ERR", name: "AbortError" });
}

export function validateString(value: unknown, name: string): asserts value is string {
  if (typeof value !== "string") throw invalidArgType(name, "of type string", value);
}

export function validateFunction(value: unknown, name: string): asserts value is (...args: unknown[]) => unknown {
  if (typeof value !== "function") throw invalidArgType(name, "of type function", value);
}

export function validateObject(value: unknown, name: string): asserts value is object {
  if (typeof value !== "object" || value === null) throw invalidArgType(name, "of type object", value);
}

/** Bundling renames what clashes, and scripts see the names of classes. They come as `{ Name }`. */
export function restoreNames(classes: Record<string, object>): void {
  for (const [value, type] of Object.entries(classes)) Object.defineProperty(type, "name", { value });
}
