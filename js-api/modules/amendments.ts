import type { Amendments } from "../amend.ts";

/** The `tsc` program holds the compiler without the editor's services. This makes a library of it. */
const COMPILER: Amendments = {
  file: /typescript-6\/lib\/_tsc\.js$/,
  prelude: "",
  edits: [
    // It must touch neither the script's globals nor modules that are not there.
    [/^var sys = \(\(\) => \{$.*?^\}\)\(\);$/gms, 1, "var sys;"],
    [/^function tryGetPerformance\(\) \{$.*?^\}$/gms, 1, "function tryGetPerformance() {}"],
    [/fs = require\("fs"\);/g, 1, ""],
    [
      /^\/\/ src\/tsc\/tsc\.ts$.*/gms,
      1,
      `export { createProgram, createSourceFile, flattenDiagnosticMessageText, forEachChildRecursively,
        getLineAndCharacterOfPosition, getTokenPosOfNode, isAutoAccessorPropertyDeclaration, ModuleKind,
        nodeCanBeDecorated, SyntaxKind };`,
    ],
  ],
};

const STRIPPER: Amendments = {
  file: /sucrase\/dist\/esm\/transformers\/RootTransformer\.js$/,
  prelude: "",
  edits: [
    // As for the compiler, parameter properties are a class's first fields. That decides the order of its keys.
    [
      /this\.tokens\.copyExpectedToken\(tt\.braceL\);(?=\s+if \(this\.isReactHotLoader)/g,
      1,
      `$& this.tokens.appendCode(constructorInitializerStatements.map((it) => it.split(" = ")[1] + ";").join(""));`,
    ],
  ],
};

export const TYPESCRIPT = [COMPILER, STRIPPER];
