// What the host's `eval` does.
import { END_OF_WRAPPER, embedding, holdCell } from "../embedding/embedding.ts";
import { native } from "../native.ts";
import { defineHidden, isObject } from "../webidl.ts";
import type { Cell, CellImport } from "./cell_syntax.bundle.ts";
import { type Bag, platform } from "./platform.ts";
import { forgetCallers, withoutPreamble } from "./scripts.ts";

/** `f<T>(x)` is JavaScript too, but nobody means it so. */
const TYPE_ARGUMENTS = /[\w$]<[\w$\s.,|[\]{}:;<>"']+>\(/;

let lastNumber = 0;

interface ParseError extends SyntaxError {
  pos?: number;
  loc?: { line: number; column: number };
}

function syntaxError(name: string, { message, loc }: ParseError): SyntaxError {
  const error = new SyntaxError(message.replace(/ \(\d+:\d+\)$/, ""));
  if (loc) platform.addFrame(error, name, loc.line, loc.column + 1);
  return error;
}

/** As in a console, a cell that is all in braces is an object if it can be. */
function asObject(text: string): Cell | undefined {
  if (!/^\s*\{/.test(text) || !/\}\s*$/.test(text)) return undefined;
  try {
    const cell = platform.loadCells().rewriteCell(`(${text})`);
    return { ...cell, lead: `${cell.lead}(`, body: cell.body.slice(1) };
  } catch {
    return undefined;
  }
}

/** Most cells are JavaScript, and need not wait for what reads TypeScript to be loaded. */
function parse(name: string, text: string): [cell: Cell, hadTypes: boolean] {
  const { rewriteCell } = platform.loadCells();
  let asJavaScript: Cell | undefined;
  let fault: ParseError | undefined;
  try {
    asJavaScript = asObject(text) ?? rewriteCell(text);
    if (!TYPE_ARGUMENTS.test(text)) return [asJavaScript, false];
  } catch (error) {
    fault = error as ParseError;
  }
  try {
    return [rewriteCell(platform.stripCell(name, text).text), true];
  } catch (error) {
    if (asJavaScript) return [asJavaScript, false];
    // The one that got further knows better what the cell is.
    const other = error as ParseError;
    if (other.pos === undefined) throw other;
    throw syntaxError(name, other.pos > (fault?.pos ?? 0) ? other : (fault as ParseError));
  }
}

/** Also where the global object has a getter of that name, such as `crypto`. */
function declare(name: string, startsUndefined: boolean): void {
  const isPlain = Object.getOwnPropertyDescriptor(globalThis, name)?.writable;
  if (isPlain && !startsUndefined) return;
  const value = startsUndefined ? undefined : (globalThis as Bag)[name];
  Reflect.defineProperty(
    globalThis,
    name,
    isPlain ? { value } : { value, writable: true, enumerable: true, configurable: true },
  );
}

async function bindImports(imports: CellImport[], mayBeTypes: boolean): Promise<void> {
  for (const { specifier, type, bindings } of imports) {
    const namespace = await platform.importModule(specifier, type);
    for (const [local, imported] of bindings) {
      if (imported !== undefined && !(imported in namespace) && !mayBeTypes) {
        throw new SyntaxError(`The requested module '${specifier}' does not provide an export named '${imported}'`);
      }
      (globalThis as Bag)[local] = imported === undefined ? namespace : namespace[imported];
    }
  }
}

/** A rejection stays unhandled, and so fails the cell. */
function awaitLater(value: unknown): void {
  if (value instanceof Promise) void value.finally(holdCell());
}

/** A cell that ends in `server.listen()`, or in Node.js's `setTimeout()`, means nothing by that. */
function worthGiving(value: unknown): unknown {
  if (!isObject(value) || Symbol.asyncIterator in value) return value;
  const inherits = (method: string) => typeof (value as Bag)[method] === "function" && !Object.hasOwn(value, method);
  return inherits("emit") || inherits("hasRef") ? undefined : value;
}

function compile(source: string, name: string, wrapperLength: number): unknown {
  try {
    native.compileForHost(source, name, wrapperLength, false);
  } catch (error) {
    throw platform.withSyntaxPlace(error);
  }
  return native.runCompiledScript();
}

let mainModule: { exports: object } | undefined;

/** Much code is written as the main file of a CommonJS program. As globals these would mislead what `load` runs. */
function commonJsNames(cell: Cell, text: string): Bag {
  if (!/module|exports|__dirname|__filename/.test(text)) return {};
  mainModule ??= { exports: {} };
  Reflect.set(Object((globalThis as Bag).require), "main", mainModule);
  const __dirname = platform.cwd();
  const all = { module: mainModule, exports: mainModule.exports, __dirname, __filename: `${__dirname}/cell.js` };
  return Object.fromEntries(Object.entries(all).filter(([name]) => !cell.names.has(name) && !(name in globalThis)));
}

export function evaluate(filename: string, text: string, globals: unknown): unknown {
  const name = filename || `cell-${++lastNumber}.js`;
  const [cell, hadTypes] = parse(name, withoutPreamble(text));
  const { AWAIT_LATER, IMPORT_META } = platform.loadCells();
  const given = { [AWAIT_LATER]: awaitLater, ...commonJsNames(cell, text) };
  const wrapper = `(async function (${Object.keys(given)}) {${cell.lead}${END_OF_WRAPPER}`;
  const body = compile(`${wrapper}${cell.body}\n})`, name, wrapper.length) as (...given: unknown[]) => Promise<unknown>;
  const run = () => body(...Object.values(given));

  Object.assign(globalThis, globals);
  for (const [declared, startsUndefined] of cell.names) declare(declared, startsUndefined);
  if (cell.functions !== undefined) compile(cell.functions, name, 0);
  if (cell.usesImportMeta) {
    const dirname = platform.cwd();
    defineHidden(globalThis, IMPORT_META, {
      dirname,
      filename: `${dirname}/${name}`,
      url: embedding.publicUrlOf(name),
    });
  }
  forgetCallers();

  const result = cell.imports.length > 0 ? bindImports(cell.imports, hadTypes).then(run) : run();
  const [state, value] = platform.stateOf(result) ?? [];
  return state === 1 ? worthGiving(value) : result.then(worthGiving);
}

/** For a template: does the first-time work of reading a cell, which each of its copies would otherwise do. */
export function warmCells(): void {
  const sample = `import a, { b } from "c"; interface Row { id: number } type Rows = Row[];
    const rows: Rows = await load<Rows>("x"), { d = 1.5, ...e } = { f: [/g/, \`h\${1}\`] } as any;
    class I { j = 0; async k(l?: string): Promise<void> { return; } }
    async function main(m: number) { for (const n of rows) if (!n?.id) throw new Error("o"); else m++; }
    try { main(rows.map((p) => p.id * 2).length); } catch (q) { let r; }`;
  for (let i = 0; i < 3; i++) parse("warm.js", sample);
}
