// Node's `util.inspect`, as the node-inspect-extracted package has it. bundle.ts builds it as a script
// of its own, and connects it to `engine` in place of the package's guesses about V8's objects.
import { native } from "../native.ts";

interface Options {
  colors?: boolean;
  depth?: number | null;
  [option: string]: unknown;
}

interface Library {
  inspect(value: unknown, options?: Options): string;
  formatWithOptions(options: Options, ...args: unknown[]): string;
  stripVTControlCharacters(text: string): string;
}

declare const bulkheadInspect: (engine: object) => Library;

const ONLY_ENUMERABLE = 2;
const tests = native as unknown as Record<string, (value: unknown) => boolean>;
const isAny =
  (...names: string[]) =>
  (value: unknown) =>
    names.some((name) => tests[name]?.(value));

const engine = {
  ...Object.fromEntries(Object.entries(tests).filter(([name]) => /^is[A-Z]/.test(name))),
  isAnyArrayBuffer: isAny("isArrayBuffer", "isSharedArrayBuffer"),
  isBoxedPrimitive: isAny("isNumberObject", "isStringObject", "isBooleanObject", "isBigIntObject", "isSymbolObject"),
  constants: { ALL_PROPERTIES: 0, ONLY_ENUMERABLE, kPending: 0, kRejected: 2 },
  getConstructorName: native.constructorName,
  getPromiseDetails: native.promiseDetails,
  getOwnNonIndexProperties: (object: object, filter: number) => native.nonIndexKeys(object, filter === ONLY_ENUMERABLE),
  getProxyDetails(value: unknown, withHandler = true) {
    const details = native.proxyDetails(value);
    return withHandler ? details : details?.[0];
  },
  previewEntries(collection: object, withKind = false) {
    const preview = native.previewEntries(collection) ?? [[], false];
    return withKind ? preview : preview[0];
  },
};

export const { inspect, formatWithOptions, stripVTControlCharacters } = bulkheadInspect(engine);
