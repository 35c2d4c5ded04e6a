// What few scripts use is kept out of the snapshot, and loaded on first use. Each NAME.bundle.ts is
// built into such a bundle, with the files and packages that only it imports. See bundle.ts.
import { evenIfInterrupted } from "../embedding/unwinding.ts";
import { native, RUNTIME_SCHEME } from "../native.ts";
import { defineHidden } from "../webidl.ts";

let coreModules: Record<string, unknown> = {};
const loaded = new Map<string, { exports: unknown }>();

/** From the URL of each built-in module to its bundle: `node:fs/promises` is node_fs.promises.bundle.ts. */
export const builtins = new Map<string, string>();
const builtinExports = new Map<string, object>();

export function lendToBundles(modules: Record<string, unknown>, bundleNames: string[]): void {
  coreModules = modules;
  for (const name of bundleNames) {
    if (name.startsWith("node_")) builtins.set(name.replace("_", ":").replaceAll(".", "/"), name);
  }
}

function require(name: string): unknown {
  return coreModules[name] ?? (builtins.has(name) ? loadBuiltin(name) : loadBundle(name));
}

/** Give the type as `typeof import("./NAME.bundle.ts")`. */
export function loadBundle<Exports>(name: string): Exports {
  let module = loaded.get(name);
  if (!module) {
    module = { exports: {} };
    loaded.set(name, module);
    let isLoaded = false;
    // If it throws, most likely the stack was nearly full, and the next try will do.
    const finish = evenIfInterrupted(() => isLoaded || loaded.delete(name));
    try {
      native.compileBundle(name, RUNTIME_SCHEME + name)(module, require);
      isLoaded = true;
    } finally {
      finish();
    }
  }
  return module.exports as Exports;
}

export function isBundleLoaded(name: string): boolean {
  return loaded.has(name);
}

/** What `require` gives for one of `builtins`: the bundle's default export, or else its named ones. */
export function loadBuiltin(url: string): object {
  const bundle = loadBundle<{ default?: object }>(builtins.get(url) as string);
  if (bundle.default) return bundle.default;
  if (!builtinExports.has(url)) builtinExports.set(url, { ...bundle });
  return builtinExports.get(url) as object;
}

/** A property that gets its value when it is first read, and is an ordinary one from then on. */
export function defineLazy(object: object, name: PropertyKey, create: () => unknown, enumerable = true): void {
  // This changes nothing if the script has frozen the object.
  const set = (value: unknown) => Reflect.defineProperty(object, name, { value, writable: true, configurable: true });
  const get = () => {
    const value = create();
    set(value);
    return value;
  };
  Object.defineProperty(object, name, { get, set, enumerable, configurable: true });
}

/** Makes exports of a bundle into globals, which load it when they are first read. */
export function defineLazyGlobals<Exports>(bundle: string, names: (keyof Exports & string)[]): void {
  for (const name of names) defineLazy(globalThis, name, () => loadBundle<Exports>(bundle)[name], false);
}

/** Stands in for a prototype until one of its methods is called. Loading the bundle must put the real one in its place. */
export function lazyPrototype(bundle: string, methods: string[]): object {
  const prototype: Record<string, unknown> = {};
  for (const name of methods) {
    defineHidden(prototype, name, function (this: object, ...args: unknown[]) {
      loadBundle(bundle);
      const method = Object.getPrototypeOf(this)[name];
      if (method === prototype[name]) throw new TypeError(`${name} cannot be called on this object`);
      return Reflect.apply(method, this, args);
    });
  }
  return prototype;
}
