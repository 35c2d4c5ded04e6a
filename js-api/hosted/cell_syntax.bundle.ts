// Turns a cell into the body of an async function, whose declarations are assignments to the global object. Acorn parses
// it. Each line stays where it was, and so does each column, unless two statements share a line.
import { type AnyNode, type Options, type Pattern, parse, type Token, type VariableDeclaration } from "acorn";

export interface CellImport {
  specifier: string;
  type: string | undefined;
  /** A binding with no `imported` gets the namespace. */
  bindings: [local: string, imported?: string][];
}

export interface Cell {
  /** Code that goes before the cell's first character. */
  lead: string;
  body: string;
  /** A script that declares the cell's functions, as they are hoisted. */
  functions: string | undefined;
  /** Its other declarations, and whether each starts as undefined. */
  names: Map<string, boolean>;
  imports: CellImport[];
  usesImportMeta: boolean;
}

/** The body's parameter, which gets the value of each call that is a statement. */
export const AWAIT_LATER = "__awaitLater";
/** A global, of the same length as what it replaces. */
export const IMPORT_META = "$importMeta";

const OPTIONS: Options = {
  ecmaVersion: "latest",
  allowAwaitOutsideFunction: true,
  allowImportExportEverywhere: true,
  allowReturnOutsideFunction: true,
};

/** The fields through which one statement holds others. */
const NESTED = ["body", "consequent", "alternate", "block", "handler", "finalizer", "cases"];

const blank = (text: string) => text.replace(/[^\n\r\u2028\u2029]/g, " ");

function namesIn(pattern: Pattern | null): string[] {
  switch (pattern?.type) {
    case "Identifier":
      return [pattern.name];
    case "ArrayPattern":
      return pattern.elements.flatMap(namesIn);
    case "ObjectPattern":
      return pattern.properties.flatMap((it) => namesIn(it.type === "Property" ? it.value : it));
    case "AssignmentPattern":
      return namesIn(pattern.left);
    case "RestElement":
      return namesIn(pattern.argument);
    default:
      return [];
  }
}

const isCall = (node: AnyNode) => (node.type === "ChainExpression" ? node.expression : node).type === "CallExpression";

class Rewriter {
  readonly names = new Map<string, boolean>();
  readonly imports: CellImport[] = [];
  readonly functions: AnyNode[] = [];
  readonly #text: string;
  readonly #edits: [start: number, end: number, text: string][] = [];

  constructor(text: string) {
    this.#text = text;
  }

  result(): [lead: string, body: string] {
    let [lead, body, at] = ["", "", 0];
    for (const [start, end, text] of this.#edits.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
      if (end === 0) lead += text;
      else body += this.#text.slice(at, start) + text;
      at = end;
    }
    return [lead, body + this.#text.slice(at)];
  }

  /** `after` is where the statement before it ends. What is added goes there, so that it moves no column. */
  statement(node: AnyNode, after: number, isLast: boolean): undefined {
    switch (node.type) {
      case "ImportDeclaration":
        this.#import(node);
        return this.#erase(node.start, node.end);
      case "ExportNamedDeclaration":
      case "ExportAllDeclaration":
      case "ExportDefaultDeclaration":
        return this.#export(node, after, isLast);
      case "FunctionDeclaration":
        this.functions.push(node);
        return this.#erase(node.start, node.end);
      case "ClassDeclaration":
        this.names.set(node.id?.name as string, false);
        this.#insert(after, `;${node.id?.name}=`);
        return this.#insert(node.end, ";");
      case "VariableDeclaration":
        if (node.kind.includes("using")) return;
        return this.#declaration(node, true);
      case "ExpressionStatement":
        if (isLast) this.#wrap(node, after, ";return(");
        else if (isCall(node.expression)) this.#wrap(node, after, `;${AWAIT_LATER}(`);
        else if (node.expression.type === "UnaryExpression" && node.expression.operator === "void") {
          this.#replace(node.expression.start, node.expression.start + "void".length, "    ");
          this.#wrap(node, after, `;${AWAIT_LATER}(`);
        }
        return;
      default:
        this.#hoistVariables(node);
        if (isLast) this.#returnLast(node);
    }
  }

  #replace(start: number, end: number, text: string): void {
    this.#edits.push([start, end, text]);
  }

  #insert(at: number, text: string): undefined {
    this.#replace(at, at, text);
  }

  #erase(start: number, end: number, mark = ";"): undefined {
    this.#replace(start, end, mark + blank(this.#text.slice(start + mark.length, end)));
  }

  #wrap({ end }: AnyNode, at: number, opening: string, closing = ""): void {
    this.#insert(at, opening);
    const hasSemicolon = this.#text[end - 1] === ";";
    this.#replace(hasSemicolon ? end - 1 : end, end, `);${closing}`);
  }

  #import({ source, specifiers, attributes }: AnyNode & { type: "ImportDeclaration" }): void {
    const nameOf = (node: AnyNode) => (node.type === "Identifier" ? node.name : `${(node as { value: string }).value}`);
    this.imports.push({
      specifier: nameOf(source),
      type: attributes.filter(({ key }) => nameOf(key) === "type").map(({ value }) => nameOf(value))[0],
      bindings: specifiers.map((it) => {
        this.names.set(it.local.name, false);
        if (it.type === "ImportNamespaceSpecifier") return [it.local.name];
        return [it.local.name, it.type === "ImportSpecifier" ? nameOf(it.imported) : "default"];
      }),
    });
  }

  /** All that a cell declares stays, so `export` changes nothing. */
  #export(node: AnyNode, after: number, isLast: boolean): undefined {
    const inner = (node as { declaration?: AnyNode | null }).declaration;
    if (!inner) return this.#erase(node.start, node.end);
    const [keywords] = /^export(\s+default\b)?/.exec(this.#text.slice(node.start, inner.start)) as RegExpExecArray;
    this.#erase(node.start, node.start + keywords.length, "");
    const isDeclaration = inner.type.endsWith("Declaration") && (inner as { id?: unknown }).id !== null;
    if (isDeclaration) this.statement(inner, after, isLast);
    else this.#wrap(node, after, isLast ? ";return(" : ";(");
  }

  /** `let a = 1, { b } = c` becomes `0,  a = 1, { b } = c`. */
  #declaration(node: VariableDeclaration, isStatement: boolean, mark = "0,"): undefined {
    for (const { id, init } of node.declarations) {
      for (const name of namesIn(id)) this.names.set(name, !init && node.kind === "let");
    }
    this.#erase(node.start, node.start + node.kind.length, mark);
    if (isStatement && this.#text[node.end - 1] !== ";") this.#insert(node.end, ";");
  }

  /** A `var` belongs to the whole cell, wherever it is outside functions. */
  #hoistVariables(node: AnyNode): undefined {
    const isVar = (it: unknown): it is VariableDeclaration => (it as VariableDeclaration | null)?.kind === "var";
    if (isVar(node)) return this.#declaration(node, true);
    if (node.type === "FunctionDeclaration" || node.type === "ClassDeclaration") return;
    const fields = node as unknown as Record<string, AnyNode | AnyNode[] | undefined>;
    if (isVar(fields.init)) this.#declaration(fields.init, false);
    if (isVar(fields.left)) this.#declaration(fields.left, false, "");
    for (const inner of NESTED.flatMap((key) => fields[key] ?? [])) this.#hoistVariables(inner);
  }

  #returnLast(node: AnyNode | null | undefined): void {
    if (node?.type === "ExpressionStatement") {
      this.#wrap(node, node.start, "{return(", "}");
    } else if (node?.type === "BlockStatement") {
      this.#returnLast(node.body.at(-1));
    } else if (node?.type === "IfStatement") {
      this.#returnLast(node.consequent);
      this.#returnLast(node.alternate);
    } else if (node?.type === "TryStatement") {
      this.#returnLast(node.block);
      this.#returnLast(node.handler?.body);
    } else if (node?.type === "SwitchStatement") {
      for (const it of node.cases) this.#returnFromCase(it.consequent, it === node.cases.at(-1));
    }
  }

  /** One that falls through has no last expression of its own. */
  #returnFromCase(statements: AnyNode[], isLastCase: boolean): void {
    const last = statements.at(-1);
    if (last?.type === "BlockStatement") this.#returnFromCase(last.body, isLastCase);
    else if (last?.type === "BreakStatement") this.#returnLast(statements.at(-2));
    else if (isLastCase) this.#returnLast(last);
  }
}

function withoutImportMeta(text: string): string {
  const tokens: Token[] = [];
  parse(text, { ...OPTIONS, onToken: tokens });
  const isOne = ({ start, type }: Token) => type.keyword === "import" && text.startsWith("import.meta", start);
  return tokens
    .filter(isOne)
    .reduce((all, { start }) => all.slice(0, start) + IMPORT_META + all.slice(start + IMPORT_META.length), text);
}

/** Throws Acorn's SyntaxError. */
export function rewriteCell(original: string): Cell {
  const text = original.includes("import.meta") ? withoutImportMeta(original) : original;
  const { body: statements } = parse(text, OPTIONS);
  const rewriter = new Rewriter(text);
  const last = statements.findLast(({ type }) => type !== "EmptyStatement" && type !== "FunctionDeclaration");
  let after = 0;
  for (const statement of statements) {
    rewriter.statement(statement, after, statement === last);
    after = statement.end;
  }

  const [lead, body] = rewriter.result();
  const [first] = statements;
  const isStrict = first?.type === "ExpressionStatement" && first.directive === "use strict";
  let functions = isStrict ? `${text.slice(0, first.end)};` : "";
  for (const { start, end } of rewriter.functions)
    functions += blank(text.slice(functions.length, start)) + text.slice(start, end);
  const { names, imports } = rewriter;
  return {
    lead,
    body,
    functions: rewriter.functions.length > 0 ? functions : undefined,
    names,
    imports,
    usesImportMeta: text !== original,
  };
}
