// Whether Sucrase's result for a file is right. It goes by Sucrase's own tokens, so it sees just what that has
// dropped or rewritten. A wrong "no" only costs time.
import type { Token } from "sucrase/dist/esm/parser/traverser/base.js";
import { endingOf, type Source } from "./source_kinds.ts";

const LINE_BREAK = /[\n\r\u2028\u2029]/;
const NAME_OR_STRING = /^[\p{ID_Start}$_\\"']/u;
/** As words for a declaration, these count only if it goes on in the same line. */
const DECLARING = new Set(["abstract", "declare", "interface", "type"]);
/** A line break after one of these ends its statement. */
const RESTRICTED = new Set(["async", "return", "throw", "yield"]);
/** A line that starts like this continues the one before it, unless that ends as below. */
const CONTINUING = /^(?:[([`+\-/*]|in$|instanceof$)/;
const ENDING = new Set([";", "{", "(", "[", ",", "="]);

class Tokens {
  readonly #text: string;
  readonly all: Token[];

  constructor(text: string, all: Token[]) {
    this.#text = text;
    this.all = all;
  }

  /** Empty outside the text. */
  at(index: number): string {
    const token = this.all[index];
    return token ? this.#text.slice(token.start, token.end) : "";
  }

  hasBreakBetween(first: number, last: number): boolean {
    return LINE_BREAK.test(this.#text.slice(this.all[first]?.end, this.all[last]?.start));
  }
}

/** Its members are literals or have no value. Others may refer to each other, and to other declarations. */
function isPlainEnum(tokens: Tokens, start: number): boolean {
  if (tokens.all[start]?.scopeDepth !== 0) return false;
  for (let i = start + 3; tokens.at(i) !== "}"; i++) {
    if (i >= tokens.all.length || tokens.at(i) === tokens.at(start + 1)) return false;
    if (tokens.at(i) !== "=") continue;
    const value = tokens.at(i + 1) === "-" ? i + 2 : i + 1;
    if (!/^[\d"']/.test(tokens.at(value)) || ![",", "}"].includes(tokens.at(value + 1))) return false;
  }
  return true;
}

/** Without the types between two tokens, a statement might end sooner or later than it did. */
function changesStatements(tokens: Tokens, before: number, after: number): boolean {
  if (before < 0 || !tokens.hasBreakBetween(before, after)) return false;
  if (RESTRICTED.has(tokens.at(before))) return true;
  const areTypeParameters = tokens.at(before + 1) === "<";
  return !areTypeParameters && !ENDING.has(tokens.at(before)) && CONTINUING.test(tokens.at(after));
}

/** Types are erased from `a + b as T * c` only with brackets in their place. */
function changesPrecedence(tokens: Tokens, before: number, after: number): boolean {
  return ["as", "satisfies"].includes(tokens.at(before + 1)) && /^(?:[-+*/%]|<<|>>)/.test(tokens.at(after));
}

export function isStrippable({ text, path }: Source, all: Token[]): boolean {
  const tokens = new Tokens(text, all);
  const isCommonJs = endingOf(path) === ".cts";
  const enums = new Set<string>();
  const isDeclared = (i: number) => tokens.at(i - 1) === "declare" && !tokens.hasBreakBetween(i - 1, i);

  const isSafe = (i: number, { isType }: Token): boolean => {
    const word = tokens.at(i);
    switch (word) {
      case "@":
        return false;
      case "accessor":
        return !/^[\p{ID_Start}$_\\"'#[\d]/u.test(tokens.at(i + 1));
      case "namespace":
      case "module":
        return !isType || isDeclared(i) || !NAME_OR_STRING.test(tokens.at(i + 1));
      case "global":
        return !isType || isDeclared(i) || tokens.at(i + 1) !== "{";
      case "enum": {
        if (tokens.at(i + 2) !== "{") return true;
        const isNew = !enums.has(tokens.at(i + 1));
        enums.add(tokens.at(i + 1));
        return isNew && (isType || isPlainEnum(tokens, i));
      }
      case "import":
        return tokens.at(i + 2) !== "=" && (!isCommonJs || isType || tokens.at(i + 1) === "(");
      case "export":
        return tokens.at(i + 1) !== "=" && (!isCommonJs || isType);
      default:
        // A keyword may be spelled with escapes.
        if (/^[a-z]*\\u/.test(word)) return false;
        return !isType || !DECLARING.has(word) || !tokens.hasBreakBetween(i, i + 1);
    }
  };

  let lastKept = -1;
  return all.every((token, i) => {
    if (!token.isType) {
      const before = lastKept;
      lastKept = i;
      if (before < i - 1 && (changesStatements(tokens, before, i) || changesPrecedence(tokens, before, i)))
        return false;
    }
    return isSafe(i, token);
  });
}
