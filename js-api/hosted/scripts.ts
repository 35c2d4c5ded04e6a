// What the host's `run`, `load` and `call` do. Each returns its value, or a promise of it.

import { Format } from "../../ipc/context/supervisor.capnp.ts";
import { END_OF_WRAPPER } from "../embedding/embedding.ts";
import { native } from "../native.ts";
import { isObject } from "../webidl.ts";
import { type Bag, platform, type Source } from "./platform.ts";

const WRAPPER = `(async function () {${END_OF_WRAPPER}`;
const MOST_CALLERS = 1024;

/** From each exported name to the object that has it. The latest `load` wins. */
const exporters = new Map<string, Bag>();
/** By the names that the host has called. */
const callers = new Map<string, (args: unknown[]) => unknown>();

const withoutMark = (text: string) => (text.startsWith("\ufeff") ? text.slice(1) : text);

/** For text that goes into a function, where neither a byte order mark nor a shebang can be. */
export function withoutPreamble(text: string): string {
  const rest = withoutMark(text);
  return rest.startsWith("#!") ? `//${rest.slice(2)}` : rest;
}

/** A name may mean something else now. */
export function forgetCallers(): void {
  if (callers.size > 0) callers.clear();
}

function sourceOf(filename: string, text: string): Source {
  return platform.describeSource(filename || "sandbox.js", withoutMark(text));
}

/** The wrapper's own end is nothing that the script's author has written. */
function syntaxErrorIn(body: string, error: unknown): unknown {
  const isAtEnd = error instanceof SyntaxError && platform.lineOf(error) > body.split("\n").length;
  return isAtEnd
    ? new SyntaxError("Unexpected end of input, or a bracket that closes nothing")
    : platform.withSyntaxPlace(error);
}

export function run(filename: string, body: string, globals: unknown): Promise<unknown> {
  const { url, text } = sourceOf(filename, body);
  try {
    native.compileForHost(`${WRAPPER}${withoutPreamble(text)}\n})`, url, WRAPPER.length, false);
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
  keepExports(await platform.loadModule(source));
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
  const module = platform.loadCommonJs(source);
  if (!module) return loadModule(source);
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
    if (error instanceof SyntaxError && platform.isModuleSyntax(source, error)) return loadModule(source);
    throw platform.withSyntaxPlace(error);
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
