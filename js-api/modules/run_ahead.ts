// Which exports a CommonJS module has is known only once it has run. If its importers need that to be linked, all
// that comes before it is linked and run first, so that the standard's order holds.
import { native } from "../native.ts";
import { link } from "./es_modules.ts";
import type { Module } from "./module_record.ts";
import { compiledSources } from "./sources.ts";

const STAR = /\*\s*(?:as\s*[^\s"';*]+\s*)?from\s*["']([^"'\n]*)/g;
const REJECTED = 2;

/** The CommonJS modules that it imports whole, and that may lack exports. */
export function importedWhole({ id, url, imports = [] }: Module): Module[] {
  const text = compiledSources.get(url)?.text ?? "";
  const starred = new Set(text.matchAll(STAR).map(([, specifier]) => specifier));
  const requests = native.requestsOf(id);
  return imports.filter((it, i) => it.complete && starred.has(requests[i]?.[0]));
}

/** The graph in the order in which it runs. */
function inOrder(root: Module): Set<Module> {
  const order = new Set<Module>();
  const seen = new Set([root]);
  const path = [{ module: root, next: 0 }];
  for (let step = path.at(-1); step; step = path.at(-1)) {
    const imports = step.module.linked ? [] : (step.module.imports ?? []);
    const module = imports[step.next++];
    if (!module) {
      path.pop();
      order.add(step.module);
    } else if (!seen.has(module)) {
      seen.add(module);
      path.push({ module, next: 0 });
    }
  }
  return order;
}

/** False if it has thrown. */
function evaluate(module: Module): boolean {
  link(module);
  const evaluation = native.evaluateModule(module.id);
  evaluation?.catch(() => {});
  return native.promiseDetails(evaluation)?.[0] !== REJECTED;
}

/** Completes the `wanted` modules. False if it did not get that far: evaluating `root` then throws the reason. */
export function runAhead(root: Module, wanted: Set<Module>): boolean {
  const passed = new Set<Module>();
  /** Imported by those, and still to come. That takes a cycle, whose modules can only run together, at its end. */
  const needed = new Set<Module>();
  for (const module of inOrder(root)) {
    try {
      if (wanted.delete(module)) module.complete?.();
    } catch {
      return false;
    }
    if (wanted.size === 0) return !module.complete;
    passed.add(module);
    needed.delete(module);
    if (!module.linked) for (const it of module.imports ?? []) if (!passed.has(it)) needed.add(it);
    if (needed.size === 0 && !evaluate(module)) break;
  }
  return false;
}
