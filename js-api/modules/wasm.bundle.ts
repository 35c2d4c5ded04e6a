// https://webassembly.github.io/esm-integration/js-api/, by way of an ES module with the same imports and exports.
import { native } from "../native.ts";
import { compileModule } from "./es_modules.ts";
import type { Module } from "./module_record.ts";
import type { Source } from "./source_kinds.ts";
import { toError } from "./sources.ts";

declare const WebAssembly: {
  Module: {
    new (bytes: Uint8Array): object;
    imports(module: object): { module: string }[];
    exports(module: object): { name: string }[];
  };
  Instance: new (module: object, imports: object) => { exports: object };
};

export function wasmModule(source: Source): Module {
  const bytes = native.readCodeBytes(source.path);
  if (Array.isArray(bytes)) throw toError(bytes[1], bytes[2]);
  const compiled = new WebAssembly.Module(bytes);
  const imports = [...new Set(WebAssembly.Module.imports(compiled).map(({ module }) => JSON.stringify(module)))];
  const exports = WebAssembly.Module.exports(compiled).map(({ name }) => JSON.stringify(name));
  const text = `${imports.map((name, i) => `import * as in${i} from ${name};`).join("")}
    const all = import.meta.instantiate({ ${imports.map((name, i) => `[${name}]: in${i}`)} });
    ${exports.map((name, i) => `const out${i} = all[${name}]; export { out${i} as ${name} };`).join("")}`;
  const instantiate = (namespaces: object) => new WebAssembly.Instance(compiled, namespaces).exports;
  return Object.assign(compileModule({ ...source, text }), { meta: { instantiate } });
}
