// What the host's `run`, `load` and `call` do. Each returns its value, or a promise of it.
import { withSyntaxPlace } from "../errors/stack.ts";
import { isModuleSyntax, Module } from "../modules/commonjs.ts";
import { compileModule, link } from "../modules/es_modules.ts";
import { compiledSources, describeSource, type Source } from "../modules/sources.ts";
import { Format, native } from "../native.ts";
import { defineHidden, isObject } from "../webidl.ts";

type Bag = Record<string, unknown>;

const WRAPPER = "(async function () {";
const MOST_CALLERS = 1024;

/** From each exported name to the object that has it. The latest `load` wins. */
const exporters = new Map<string, Bag>();
/** By the names that the host has called. */
const callers = new Map<string, (args: unknown[]) => unknown>();

function sourceOf(filename: string, text: string): Source {
  const name = filename || "sandbox.js";
  const source = describeSource(name, name, text.startsWith("\ufeff") ? text.slice(1) : text);
  compiledSources.set(name, source);
  return source;
}

export function run(filename: string, body: string, globals: unknown): Promise<unknown> {
  const { url, text } = sourceOf(filename, body);
  try {
    native.compileForHost(
      `${WRAPPER}${text.startsWith("#!") ? `//${text.slice(2)}` : text}\n})`,
      url,
      WRAPPER.length,
      false,
    );
  } catch (error) {
    throw withSyntaxPlace(error);
  }
  Object.assign(globalThis, globals);
  return (native.runCompiledScript() as () => Promise<unknown>)();
}

function keepExports(exports: Bag): void {
  for (const name of Object.keys(exports)) exporters.set(name, exports);
}

async function loadModule(source: Source): Promise<void> {
  const module = compileModule(source);
  link(module);
  await native.evaluateModule(module.id);
  keepExports(native.namespaceOf(module.id));
}

/** A library that first asks whether `module` exists makes itself a global if it does not, which is what is wanted. */
function needsCommonJs({ format, text }: Source): boolean {
  if (format === Format.CommonJs) return true;
  return /\b(module\.exports|exports\.\w+\s*=)/.test(text) && !/\btypeof[\s(]+(module|exports)\b/.test(text);
}

/** It stays a script, so that its declarations stay too. */
function runWithExports({ path }: Source): unknown {
  const module = new Module(path);
  const lent = Object.entries({ module, exports: module.exports }).filter(([name]) => !(name in globalThis));
  for (const [name, value] of lent) defineHidden(globalThis, name, value);
  try {
    native.runCompiledScript();
  } finally {
    for (const [name] of lent) Reflect.deleteProperty(globalThis, name);
  }
  return module.exports;
}

/** `eagerly` compiles each function now, which a template's forks would otherwise each do again. */
export function load(filename: string, text: string, eagerly: boolean): Promise<void> | undefined {
  const source = sourceOf(filename, text);
  callers.clear();
  if (source.format === Format.Module) return loadModule(source);
  try {
    native.compileForHost(source.text, source.url, 0, eagerly);
  } catch (error) {
    if (error instanceof SyntaxError && isModuleSyntax(source, error)) return loadModule(source);
    throw withSyntaxPlace(error);
  }
  const before = [...exporters.keys()].map((name) => [name, readerOfGlobal(name)()] as const);
  const exports = needsCommonJs(source) ? runWithExports(source) : void native.runCompiledScript();
  for (const [name, value] of before) if (readerOfGlobal(name)() !== value) exporters.delete(name);
  if (typeof exports === "function") keepExports({ default: exports });
  if (isObject(exports)) keepExports(exports as Bag);
  return undefined;
}

/** What a script declares with `const`, `let` or `class` is no property of the global object. */
function readerOfGlobal(name: string): () => unknown {
  const asProperty = () => (globalThis as Bag)[name];
  if (Object.hasOwn(globalThis, name) || !/^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u.test(name)) return asProperty;
  try {
    return native.compileFunction(`return typeof ${name} === "undefined" ? undefined : ${name}`, "", []);
  } catch {
    // A reserved word.
    return asProperty;
  }
}

function missing(name: string, found: unknown): TypeError {
  const why = found === undefined ? "nothing global or exported has that name" : `it is of type ${typeof found}`;
  return new TypeError(`${name} is not a function: ${why}`);
}

/** In "plugin.render", the function gets `plugin` as its `this`. */
function callerOf(name: string): (args: unknown[]) => unknown {
  const [first, ...rest] = (exporters.has(name) ? [name] : name.split(".")) as [string, ...string[]];
  const exporter = exporters.get(first);
  const readFirst = exporter ? () => exporter[first] : readerOfGlobal(first);
  return (args) => {
    let owner: unknown = exporter;
    let target = readFirst();
    for (const key of rest) {
      owner = target;
      target = (owner as Bag | undefined)?.[key];
    }
    if (typeof target !== "function") throw missing(name, target);
    return Reflect.apply(target, owner, args);
  };
}

export function call(name: string, args: unknown[]): unknown {
  let caller = callers.get(name);
  if (!caller) {
    if (callers.size >= MOST_CALLERS) callers.clear();
    caller = callerOf(name);
    callers.set(name, caller);
  }
  return caller(args);
}
