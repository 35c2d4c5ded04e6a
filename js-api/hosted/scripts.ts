// What the host's `run`, `load` and `call` do. Each returns its value, or a promise of it.

import { Format } from "../../ipc/context/supervisor.capnp.ts";
import { withSyntaxPlace } from "../errors/stack.ts";
import { job } from "../global/job.ts";
import { compileCommonJs, createRequire, isModuleSyntax, Module } from "../modules/commonjs.ts";
import { compileModule, forgetModule, link } from "../modules/es_modules.ts";
import { compiledSources, describeSource, type Source } from "../modules/sources.ts";
import { native } from "../native.ts";
import { isObject } from "../webidl.ts";

type Bag = Record<string, unknown>;

const WRAPPER = "(async function () {";
const MOST_CALLERS = 1024;
const MOST_MAPPED = 64;

const mappedNames = new Set<string>();

/** From each exported name to the object that has it. The latest `load` wins. */
const exporters = new Map<string, Bag>();
/** By the names that the host has called. */
const callers = new Map<string, (args: unknown[]) => unknown>();

/** A host may well give each of a million jobs its own name, so only the latest keep their source maps. */
function keepForStacks(source: Source): void {
  mappedNames.delete(source.url);
  compiledSources.delete(source.url);
  if (source.typeScript === undefined && !source.text.includes("sourceMappingURL=")) return;
  mappedNames.add(source.url);
  compiledSources.set(source.url, source);
  const [oldest] = mappedNames;
  if (mappedNames.size > MOST_MAPPED && mappedNames.delete(oldest as string)) compiledSources.delete(oldest as string);
}

function sourceOf(filename: string, text: string): Source {
  const name = filename || "sandbox.js";
  const source = describeSource(name, name, text.startsWith("\ufeff") ? text.slice(1) : text);
  keepForStacks(source);
  return source;
}

/** The wrapper's own end is nothing that the script's author has written. */
function syntaxErrorIn(body: string, error: unknown): unknown {
  const isAtEnd = error instanceof SyntaxError && native.placeOf(error)[1] > body.split("\n").length;
  return isAtEnd
    ? new SyntaxError("Unexpected end of input, or a bracket that closes nothing")
    : withSyntaxPlace(error);
}

export function run(filename: string, body: string, globals: unknown): Promise<unknown> {
  const { url, text } = sourceOf(filename, body);
  const withoutShebang = text.startsWith("#!") ? `//${text.slice(2)}` : text;
  try {
    native.compileForHost(`${WRAPPER}${withoutShebang}\n})`, url, WRAPPER.length, false);
  } catch (error) {
    throw syntaxErrorIn(text, error);
  }
  Object.assign(globalThis, globals);
  return (native.runCompiledScript() as () => Promise<unknown>)();
}

function keepExports(exports: Bag): void {
  for (const name of Object.keys(exports)) exporters.set(name, exports);
}

async function loadModule(source: Source): Promise<void> {
  const module = compileModule(source);
  try {
    link(module);
    await native.evaluateModule(module.id);
    keepExports(native.namespaceOf(module.id));
  } finally {
    // Nothing can import it, so it lives as long as its exports do.
    forgetModule(module);
    keepForStacks(source);
  }
}

/**
 * Whether it needs `module` or `exports` from outside. A library that first asks whether they exist
 * makes itself a global if they do not, and a bundle has them as parameters.
 */
function isCommonJs({ format, text }: Source): boolean {
  if (format === Format.Commonjs) return true;
  if (!/(?<![.\w$])(module\.exports\b|exports\.[\w$]+\s*=[^=])/.test(text)) return false;
  const asParameter = /function[\s\w$]*\([\w$\s,]*\b(module|exports)\b|\b(module|exports)\b[\w$\s,]*\)\s*(=>|\{)/;
  return (
    !/\btypeof[\s(]+(module|exports)\b|\b(var|let|const)\s+(module|exports)\b/.test(text) && !asParameter.test(text)
  );
}

function loadCommonJs(source: Source): Promise<void> | undefined {
  const wrapper = compileCommonJs(source);
  if (!wrapper) return loadModule(source);
  keepForStacks(source);
  const module = new Module(source.path);
  wrapper.call(module.exports, module.exports, createRequire(module), module, source.path, job.cwd);
  if (typeof module.exports === "function") keepExports({ default: module.exports });
  if (isObject(module.exports)) keepExports(module.exports as Bag);
  return undefined;
}

/** `eagerly` compiles each function now, which a template's forks would otherwise each do again. */
export function load(filename: string, text: string, eagerly: boolean): Promise<void> | undefined {
  const source = sourceOf(filename, text);
  callers.clear();
  if (source.format === Format.Module) return loadModule(source);
  if (isCommonJs(source)) return loadCommonJs(source);
  try {
    native.compileForHost(source.text, source.url, 0, eagerly);
  } catch (error) {
    if (error instanceof SyntaxError && isModuleSyntax(source, error)) return loadModule(source);
    throw withSyntaxPlace(error);
  }
  const before = [...exporters.keys()].map((name) => [name, readerOfGlobal(name)()] as const);
  native.runCompiledScript();
  for (const [name, value] of before) if (readerOfGlobal(name)() !== value) exporters.delete(name);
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
  const why =
    found === undefined
      ? "nothing global or exported has that name (a module's other declarations are its own)"
      : `it is of type ${typeof found}`;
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
