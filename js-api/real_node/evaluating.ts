// Code that has no file: that of `-e`, of stdin, and of a worker with `eval`.
import { pauseInNextCall } from "./debugging.ts";
import { internal, process, whileReplaced } from "./internals.ts";

/** Without a type, the code itself decides, whatever a package.json says. */
export function evaluate(name: string, source: string, inputType?: string): void {
  pauseInNextCall();
  const execution = internal("internal/process/execution");
  if (inputType === undefined) return void execution.evalTypeScript(name, source);
  const code = inputType.endsWith("-typescript")
    ? internal("internal/modules/typescript").stripTypeScriptModuleTypes(source, name)
    : source;
  if (inputType.startsWith("module")) return void execution.evalModuleEntryPoint(code);
  // This throws for a module, which `evalScript` would run: it goes by the options of the process.
  new (internal("vm").Script)(code, { filename: name });
  execution.evalScript(name, code);
}

/** A tab's script. The supervisor gives one without a file a name in brackets. */
export function runMain(path: string, source: string | undefined): void {
  const name = /\/(\[(?:eval|stdin|pipe)\])$/.exec(path)?.[1];
  if (name === undefined || source === undefined)
    return void internal("internal/modules/cjs/loader").Module.runMain(path);
  if (name === "[eval]") {
    internal("internal/modules/helpers").addBuiltinLibsToObject(globalThis, "<eval>");
    // As for `node -e`, the name means the module, which has the web's functions too.
    if (/(?<![\w$.])crypto\.(?!subtle\b)/.test(source)) {
      Object.defineProperty(globalThis, "crypto", { value: internal("crypto"), writable: true });
    }
  }
  // Unlike `node -e`, it is the main module: many a program does nothing unless `require.main === module`.
  whileReplaced(
    internal("internal/modules/cjs/loader").Module.prototype,
    "_compile",
    (compile) =>
      function (...args) {
        if (this.id === name) process.mainModule = this;
        return compile.apply(this, args);
      },
    () => evaluate(name, source),
  );
}
