// The way into Node.js's own modules, which promise nothing. ../libnode/README.md says what to check on an upgrade.

// biome-ignore lint/suspicious/noExplicitAny: Node.js has no declarations for its internals.
export type Internal = any;
export type Method = (this: Internal, ...args: Internal[]) => Internal;

/** The parameter of the function that the bundler wraps the runtime in. */
declare const bulkheadRequire: (id: string) => Internal;

export const internal = bulkheadRequire;
const { BuiltinModule, internalBinding } = internal("internal/bootstrap/realm");
export const binding: (name: string) => Internal = internalBinding;
export const process = internal("process");
export const errors = internal("internal/errors");

export const isLoaded = (id: string): boolean => BuiltinModule.map.get(id).loaded;

/** `load` loads the module, which `surround` may prepare for and then change. That is now, if it has been loaded. */
export function aroundLoading(id: string, surround: (load: () => Internal, module: Internal) => void): void {
  const module = BuiltinModule.map.get(id);
  if (module.loaded) return void surround(() => module.exports, module);
  const load = module.compileForInternalLoader.bind(module);
  module.compileForInternalLoader = () => {
    delete module.compileForInternalLoader;
    surround(load, module);
    return module.exports;
  };
}

export function afterLoading(id: string, change: (exports: Internal) => void): void {
  aroundLoading(id, (load) => change(load()));
}

/** The replacement gets the name, length and other properties of the original. */
export function replace(object: Internal, name: PropertyKey, make: (original: Method) => Method): void {
  const original = object[name];
  const replacement = make(original);
  for (const key of Reflect.ownKeys(original)) {
    if (key === "prototype" || key === "arguments" || key === "caller") continue;
    Object.defineProperty(replacement, key, Object.getOwnPropertyDescriptor(original, key) as PropertyDescriptor);
  }
  Object.defineProperty(object, name, { value: replacement, writable: true, configurable: true });
}

/** Runs `body` with the method replaced. */
export function whileReplaced<T>(object: Internal, name: string, make: (original: Method) => Method, body: () => T): T {
  const original = object[name];
  object[name] = make(original);
  try {
    return body();
  } finally {
    object[name] = original;
  }
}

export function errorWithCode(code: string, message: string): Error {
  return Object.assign(new Error(message), { code });
}
