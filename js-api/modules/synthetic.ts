// ES modules that stand for a value: JSON, the exports of a CommonJS file, or a built-in module.
import { loadBuiltin } from "../lazy/lazy.ts";
import { type ModuleId, native } from "../native.ts";
import type { Module } from "./module_record.ts";

const evaluators = new Map<ModuleId, (id: ModuleId) => unknown>();

/** `evaluate` returns the default export, and sets those of `names`. */
export function createSynthetic(url: string, names: string[], evaluate: (id: ModuleId) => unknown): ModuleId {
  const id = native.createSyntheticModule(url, ["default", ...names]);
  evaluators.set(id, evaluate);
  return id;
}

export function evaluateSynthetic(id: ModuleId): void {
  native.setExport(id, "default", evaluators.get(id)?.(id));
}

/** A getter may load much, as `fs.ReadStream` does, so it is read only once an importer could name it. */
export function builtinModule(url: string): Module {
  const exports = loadBuiltin(url) as Record<string, unknown>;
  const names = Object.keys(exports).filter((name) => name !== "default");
  const id = createSynthetic(url, names, () => exports);
  native.linkModule(id);
  const unset = new Set(names);
  const expose = (text?: string) => {
    const wantsAll = () => text === undefined || /\*\s*(as|from)\b/.test(text);
    let all: boolean | undefined;
    for (const name of unset) {
      if (Object.getOwnPropertyDescriptor(exports, name)?.get && !text?.includes(name)) {
        all ??= wantsAll();
        if (!all) continue;
      }
      native.setExport(id, name, exports[name]);
      unset.delete(name);
    }
  };
  return { id, url, imports: [], linked: true, expose };
}
