// All of TypeScript, by its own compiler. It sees one file at a time, and checks no types.
import type * as ts from "typescript-6";
import {
  createProgram,
  createSourceFile,
  flattenDiagnosticMessageText,
  forEachChildRecursively,
  getLineAndCharacterOfPosition,
  getTokenPosOfNode,
  isAutoAccessorPropertyDeclaration,
  ModuleKind,
  nodeCanBeDecorated,
  SyntaxKind,
} from "typescript-6/lib/_tsc.js";
import { Format } from "../../ipc/context/supervisor.capnp.ts";
import { addFrame } from "../errors/frames.ts";
import { keepLines, PRINTED_BREAK } from "./keep_lines.ts";
import { endingOf, type Source } from "./source_kinds.ts";

const ES_NEXT: ts.ScriptTarget.ESNext = 99;
const ES_2025: ts.ScriptTarget.ES2025 = 12;
const NO_JS_DOC: ts.JSDocParsingMode.ParseNone = 1;
const CR_LF: ts.NewLineKind.CarriageReturnLineFeed = 0;

const OPTIONS: ts.CompilerOptions = {
  alwaysStrict: false,
  esModuleInterop: true,
  isolatedModules: true,
  newLine: CR_LF,
  noCheck: true,
  noLib: true,
  noResolve: true,
  removeComments: true,
  sourceMap: true,
  types: [],
};

function syntaxError(message: string, { path }: Source, file: ts.SourceFile, position: number): SyntaxError {
  const { line, character } = getLineAndCharacterOfPosition(file, position);
  const error = new SyntaxError(message);
  addFrame(error, [path, line + 1, character + 1, ""]);
  return error;
}

/** The engine has neither decorators nor `accessor`, so a file with them is compiled for an earlier standard. */
function classOptions(source: Source, file: ts.SourceFile): ts.CompilerOptions {
  const decorators: ts.Node[] = [];
  let hasAccessor = false;
  forEachChildRecursively(file, (node) => {
    if (node.kind === SyntaxKind.Decorator) decorators.push(node);
    hasAccessor ||= isAutoAccessorPropertyDeclaration(node);
  });
  // Only the older kind can be on a parameter.
  const experimentalDecorators = decorators.some(({ parent }) => parent.kind === SyntaxKind.Parameter);
  // Without its checks, the compiler would leave out a misplaced one.
  const misplaced = decorators.find(
    ({ parent }) => !nodeCanBeDecorated(experimentalDecorators, parent, parent.parent, parent.parent.parent),
  );
  if (misplaced) throw syntaxError("Decorators are not valid here.", source, file, getTokenPosOfNode(misplaced, file));
  return { experimentalDecorators, target: hasAccessor || decorators.length > 0 ? ES_2025 : ES_NEXT };
}

function exportsValue(statement: ts.Statement): boolean {
  const { kind, modifiers, isTypeOnly } = statement as ts.Statement &
    Partial<Pick<ts.ExportDeclaration, "modifiers" | "isTypeOnly">>;
  if (kind === SyntaxKind.InterfaceDeclaration || kind === SyntaxKind.TypeAliasDeclaration || isTypeOnly) return false;
  if (kind === SyntaxKind.ExportDeclaration || kind === SyntaxKind.ExportAssignment) return true;
  return modifiers?.some((it) => it.kind === SyntaxKind.ExportKeyword) ?? false;
}

function importsValue(statement: ts.Statement): boolean {
  if (statement.kind !== SyntaxKind.ImportDeclaration) return false;
  return (statement as ts.ImportDeclaration).importClause?.phaseModifier !== SyntaxKind.TypeKeyword;
}

function isExportEquals(statement: ts.Statement): boolean {
  return statement.kind === SyntaxKind.ExportAssignment && !!(statement as ts.ExportAssignment).isExportEquals;
}

function isImportRequire(statement: ts.Statement): boolean {
  const { kind, moduleReference } = statement as ts.ImportEqualsDeclaration;
  return kind === SyntaxKind.ImportEqualsDeclaration && moduleReference.kind === SyntaxKind.ExternalModuleReference;
}

/** `Detect` leaves each import and export as it is written. */
function formatOf(source: Source, file: ts.SourceFile): Format {
  const { statements } = file;
  const whole = statements.find(isExportEquals);
  if (whole && source.format === Format.Module) {
    const message = "An ES module cannot have `export =`: use `export default`, or name the file .cts";
    throw syntaxError(message, source, file, getTokenPosOfNode(whole, file));
  }
  if (whole || endingOf(source.path) === ".cts") return Format.Commonjs;
  const isModule = source.format === Format.Module || statements.some((it) => importsValue(it) || exportsValue(it));
  // There, `import x = require()` needs a `require` to be made for it.
  return isModule && statements.some(isImportRequire) ? Format.Module : Format.Detect;
}

function compilerHostOf(file: ts.SourceFile, writeFile: ts.WriteFileCallback): ts.CompilerHost {
  return {
    getSourceFile: (name) => (name === file.fileName ? file : undefined),
    fileExists: (name) => name === file.fileName,
    readFile: () => undefined,
    writeFile,
    getCanonicalFileName: (name) => name,
    getCurrentDirectory: () => "/",
    getDefaultLibFileName: () => "",
    getNewLine: () => PRINTED_BREAK,
    useCaseSensitiveFileNames: () => true,
  };
}

function emit(source: Source, text: string): { code: string; mappings: string } {
  const file = createSourceFile("/_.ts", text, { languageVersion: ES_NEXT, jsDocParsingMode: NO_JS_DOC }, true);
  const format = formatOf(source, file);
  if (format !== Format.Detect) {
    file.fileName = format === Format.Module ? "/_.mts" : "/_.cts";
    file.impliedNodeFormat = format === Format.Module ? ModuleKind.ESNext : ModuleKind.CommonJS;
  }
  const module = format === Format.Detect ? ModuleKind.Preserve : ModuleKind.NodeNext;

  const result = { code: "", mappings: "" };
  const compilerHost = compilerHostOf(file, (name, contents) => {
    if (name.endsWith(".map")) result.mappings = JSON.parse(contents).mappings;
    else result.code = contents.slice(0, contents.lastIndexOf("//# sourceMappingURL="));
  });
  const program = createProgram([file.fileName], { ...OPTIONS, ...classOptions(source, file), module }, compilerHost);
  const [fault] = program.getSyntacticDiagnostics(file);
  if (fault) throw syntaxError(flattenDiagnosticMessageText(fault.messageText, "\n"), source, file, fault.start);
  if (program.emit(file).emitSkipped) throw new Error(`${source.path} could not be compiled`);
  return result;
}

export function compile(source: Source): Source {
  const original = source.text;
  // Each way to end a line means the same, also in a template.
  const { code, mappings } = emit(source, original.replace(/\r\n?/g, "\n"));
  const typeScript = { original, mappings: () => keepLines(code, mappings).mappings };
  return { ...source, text: keepLines(code, mappings).text, typeScript };
}
