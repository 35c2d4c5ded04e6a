// https://nodejs.org/api/util.html
import { formatWithOptions, inspect, stripVTControlCharacters } from "../console/inspect.ts";
import { TextDecoder } from "../encoding/text_decoder.ts";
import { TextEncoder } from "../encoding/text_encoder.ts";
import { loadBuiltin, loadBundle } from "../lazy/lazy.ts";
import { process } from "../process/process.ts";
import { nextTick, setImmediate, setTimeout } from "../timers/timers.ts";
import { defineHidden, toUsvString } from "../webidl.ts";
import { invalidArgValue, nodeError, validateFunction, validateObject, validateString } from "./node.bundle.ts";
import { types } from "./node_util.types.bundle.ts";
import { parseArgs } from "./parse_args.ts";

type Callable = (...args: unknown[]) => unknown;

const custom = Symbol.for("nodejs.util.promisify.custom");
const format = (...args: unknown[]) => formatWithOptions({}, ...args);

/** Gives `wrapper` the name and the properties of `original`. */
function resembling<T extends object>(wrapper: T, original: object): T {
  const { prototype: _, ...properties } = Object.getOwnPropertyDescriptors(original);
  return Object.defineProperties(wrapper, properties);
}

function promisify(original: unknown): unknown {
  validateFunction(original, "original");
  if (original === setTimeout || original === setImmediate) {
    return Reflect.get(loadBuiltin("node:timers/promises"), original === setTimeout ? "setTimeout" : "setImmediate");
  }
  function promisified(this: unknown, ...args: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      (original as Callable).call(this, ...args, (error: unknown, value: unknown) =>
        error ? reject(error) : resolve(value),
      );
    });
  }
  const result = Reflect.get(original, custom) || resembling(promisified, original);
  validateFunction(result, "util.promisify.custom");
  return Object.defineProperty(result, custom, { value: result, configurable: true });
}

function callbackify(original: unknown): Callable {
  validateFunction(original, "original");
  const falsy = (reason: unknown) =>
    Object.assign(nodeError(Error, "ERR_FALSY_VALUE_REJECTION", "Promise was rejected with falsy value"), { reason });
  function callbackified(this: unknown, ...args: unknown[]): void {
    const callback = args.pop();
    validateFunction(callback, "callback");
    ((original as Callable).apply(this, args) as Promise<unknown>).then(
      (value) => nextTick(callback.bind(this), null, value),
      (reason) => nextTick(callback.bind(this), reason || falsy(reason)),
    );
  }
  return Object.defineProperty(resembling(callbackified, original), "length", { value: original.length + 1 });
}

const warnedCodes = new Set<unknown>();

function deprecate(original: unknown, message: string, code?: string): Callable {
  validateFunction(original, "fn");
  function deprecated(this: unknown, ...args: unknown[]): unknown {
    if (!warnedCodes.has(code ?? deprecated)) {
      warnedCodes.add(code ?? deprecated);
      process.emitWarning(message, "DeprecationWarning", code);
    }
    return new.target
      ? Reflect.construct(original as Callable, args, new.target)
      : (original as Callable).apply(this, args);
  }
  if (original.prototype) deprecated.prototype = original.prototype;
  return Object.setPrototypeOf(deprecated, original);
}

function inherits(child: unknown, parent: unknown): void {
  validateFunction(child, "ctor");
  validateFunction(parent, "superCtor");
  validateObject(parent.prototype, "superCtor.prototype");
  defineHidden(child, "super_", parent);
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

function debuglog(section: string): Callable {
  const name = section.toUpperCase();
  const { NODE_DEBUG = "" } = process.env as Record<string, string>;
  const enabled = NODE_DEBUG.toUpperCase()
    .split(",")
    .some((it) => (it.endsWith("*") ? name.startsWith(it.slice(0, -1)) : it === name));
  return Object.assign(
    (...args: unknown[]) => void (enabled && process.stderr.write(`${name}: ${format(...args)}\n`)),
    { enabled },
  );
}

function styleText(
  styles: string | string[],
  text: string,
  { validateStream = true, stream = process.stdout } = {},
): string {
  validateString(text, "text");
  const { colors } = inspect as unknown as { colors: Record<string, [on: number, off: number]> };
  const styled = [styles].flat().reduceRight((inner, style) => {
    if (style === "none") return inner;
    const [on, off] = (colors[style] ?? []).map((code) => `\x1b[${code}m`);
    if (!on || !off) throw invalidArgValue("format", style, "must be one of the names in inspect.colors");
    // A style inside must not end this one.
    return on + inner.replaceAll(off, (_, at) => (at + off.length < inner.length ? off + on : off)) + off;
  }, text);
  return validateStream && !stream.isTTY ? text : styled;
}

export default {
  TextDecoder,
  TextEncoder,
  callbackify,
  debug: debuglog,
  debuglog,
  deprecate,
  format,
  formatWithOptions,
  inherits,
  inspect,
  isArray: Array.isArray,
  isDeepStrictEqual: (a: unknown, b: unknown) =>
    loadBundle<typeof import("./deep_equal.bundle.ts")>("deep_equal").isDeepEqual(a, b, "strict"),
  parseArgs,
  promisify: Object.assign(promisify, { custom }),
  stripVTControlCharacters,
  styleText,
  toUSVString: toUsvString,
  types,
};
