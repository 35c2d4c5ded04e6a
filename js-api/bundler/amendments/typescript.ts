// Changes to the two packages that compile TypeScript.
import type { Amendments } from "../amend.ts";

const EXPORTS = `export { createProgram, createSourceFile, flattenDiagnosticMessageText, forEachChildRecursively,
  getLineAndCharacterOfPosition, getTokenPosOfNode, isAutoAccessorPropertyDeclaration, ModuleKind, nodeCanBeDecorated,
  SyntaxKind };`;

/** The `tsc` program holds the compiler without the editor's services. This makes a library of it. */
export const COMPILER: Amendments = {
  file: /typescript-6\/lib\/_tsc\.js$/,
  edits: [
    // It must touch neither the script's globals nor modules that are not there.
    ["var sys = (() => {", "var sys = undefined && (() => {"],
    ["const p = tryGetPerformance();", "const p = undefined;"],
    [' fs = require("fs");', ""],
    ["if (sys.tryEnableSourceMapsForHost &&", "if (false &&"],
    ["if (sys.setBlocking)", "if (false)"],
    ["executeCommandLine(sys, noop, sys.args);", EXPORTS],
  ],
};

const CLASS_BODY = `this.tokens.copyExpectedToken(tt.braceL);
    if (this.isReactHotLoaderTransformEnabled) {`;
const FIELDS =
  'this.tokens.appendCode(constructorInitializerStatements.map((it) => it.split(" = ")[1] + ";").join(""));';

export const STRIPPER: Amendments = {
  file: /sucrase\/dist\/esm\/transformers\/RootTransformer\.js$/,
  // As for the compiler, parameter properties are a class's first fields. That decides the order of its keys.
  edits: [[CLASS_BODY, CLASS_BODY.replace("\n", FIELDS)]],
};
