// These functions stand in front of the bundle, so that looking whether they exist loads nothing.
import { defineLazyGlobals, loadBundle } from "../lazy/lazy.ts";
import { requireArguments } from "../webidl.ts";

type Bundle = typeof import("./fetch.bundle.ts");

declare const WebAssembly: {
  compile(bytes: Uint8Array, options: unknown): Promise<object>;
  instantiate(bytes: Uint8Array, imports: unknown, options: unknown): Promise<object>;
};

defineLazyGlobals<Bundle>("fetch", ["FormData", "Headers", "Request", "Response"]);
defineLazyGlobals<typeof import("./xhr.bundle.ts")>("xhr", ["XMLHttpRequest"]);

Object.assign(globalThis, {
  async fetch(input: unknown, init: unknown = undefined) {
    requireArguments(arguments.length, 1, "fetch");
    return await loadBundle<Bundle>("fetch").fetch(input, init);
  },
});

/** V8 adds WebAssembly to a context only after it has left the snapshot. */
export function installWasmStreaming(): void {
  Object.assign(WebAssembly, wasmStreaming);
}

const wasmStreaming = {
  async compileStreaming(source: unknown, options: unknown = undefined) {
    return WebAssembly.compile(await loadBundle<Bundle>("fetch").readWasmResponse(source), options);
  },
  async instantiateStreaming(source: unknown, imports: unknown = undefined, options: unknown = undefined) {
    return WebAssembly.instantiate(await loadBundle<Bundle>("fetch").readWasmResponse(source), imports, options);
  },
};
