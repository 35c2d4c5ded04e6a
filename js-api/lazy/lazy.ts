// What few scripts use is kept out of the snapshot, and loaded on first use. Each NAME.bundle.ts is
// built into such a bundle, with the files and packages that only it imports. See bundle.ts.
import { native, RUNTIME_SCHEME } from "../native.ts";
import { defineHidden } from "../webidl.ts";

let coreModules: Record<string, unknown> = {};
const loaded = new Map<string, { exports: unknown }>();

export function lendToBundles(modules: Record<string, unknown>): void {
  coreModules = modules;
}

function require(name: string): unknown {
  return coreModules[name] ?? loadBundle(name);
}

/** Give the type as `typeof import("./NAME.bundle.ts")`. */
export function loadBundle<Exports>(name: string): Exports {
  let module = loaded.get(name);
  if (!module) {
    module = { exports: {} };
    loaded.set(name, module);
    try {
      native.compileBundle(name, RUNTIME_SCHEME + name)(module, require);
    } catch (error) {
      // Most likely the stack was nearly full, and the next try will do.
      loaded.delete(name);
      throw error;
    }
  }
  return module.exports as Exports;
}

/** Makes exports of a bundle into globals, which load it when they are first read. */
export function defineLazyGlobals<Exports>(bundle: string, names: (keyof Exports & string)[]): void {
  for (const name of names) {
    Object.defineProperty(globalThis, name, {
      configurable: true,
      get() {
        const value = loadBundle<Exports>(bundle)[name];
        // This changes nothing if the script has frozen the global object.
        Reflect.defineProperty(globalThis, name, { value, writable: true, configurable: true });
        return value;
      },
      set: (value: unknown) => defineHidden(globalThis, name, value),
    });
  }
}
