// What is used of Sucrase and of the TypeScript compiler beyond their published types. See bundler/amendments/.
declare module "sucrase/dist/esm/parser/traverser/base.js" {
  export interface Token {
    readonly start: number;
    readonly end: number;
    /** It was left out of the result. */
    readonly isType: boolean;
    /** Zero outside all blocks and functions. */
    readonly scopeDepth: number;
  }
  /** Of the last text that was transformed. */
  export const state: { tokens: Token[] };
}

declare module "typescript-6/lib/_tsc.js" {
  import type { Node, SourceFile } from "typescript-6";

  export {
    createProgram,
    createSourceFile,
    flattenDiagnosticMessageText,
    getLineAndCharacterOfPosition,
    isAutoAccessorPropertyDeclaration,
    ModuleKind,
    SyntaxKind,
  } from "typescript-6";
  export function forEachChildRecursively(root: Node, visit: (node: Node) => void): void;
  export function getTokenPosOfNode(node: Node, file: SourceFile): number;
  export function nodeCanBeDecorated(isLegacy: boolean, node: Node, parent: Node, grandparent: Node): boolean;
}
