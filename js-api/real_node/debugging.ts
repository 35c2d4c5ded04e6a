// `--inspect`.
import { native } from "../native.ts";
import { ending } from "./exit.ts";
import { binding, type Internal, internal, type Method } from "./internals.ts";

/** Returns when the script may begin. */
export let awaitDebugger = (): void => {};

/** Under `--inspect-brk`, and once. V8 would not skip Node.js's own functions, so none of them may be next. */
export let pauseInNextCall = (): void => {};

/** At the two places where `node --inspect-brk` pauses. */
function pauseInFirstFile(): void {
  const { prototype } = binding("module_wrap").ModuleWrap;
  const { instantiate } = prototype;
  prototype.instantiate = function (this: Internal) {
    if (!this.url.startsWith("node:")) pauseInNextCall();
    return instantiate.call(this);
  };

  const { Module, kIsExecuting, kIsMainSymbol } = internal("internal/modules/cjs/loader");
  Object.defineProperty(Module.prototype, kIsExecuting, {
    configurable: true,
    set(isExecuting) {
      delete Module.prototype[kIsExecuting];
      this[kIsExecuting] = isExecuting;
      // The loader reads this next, and if it is false then calls the file's function.
      const value = this[kIsMainSymbol];
      const get = () => {
        Object.defineProperty(this, kIsMainSymbol, { value, writable: true });
        pauseInNextCall();
        return false;
      };
      Object.defineProperty(this, kIsMainSymbol, { get });
    },
  });
}

export function startInspecting(
  join: (engines: Method, ours: Method) => Method,
  awaitStart: (pauses: boolean) => void,
  reportError: (text: string, url: string, line: number, column: number) => void,
): void {
  awaitDebugger = () => {
    awaitStart(false);
    let hasPaused = false;
    pauseInNextCall = () => {
      if (hasPaused) return;
      hasPaused = true;
      awaitStart(true);
    };
    pauseInFirstFile();
  };
  const console = internal("console");
  const engines = binding("inspector").console;
  for (const name of Object.keys(engines)) {
    if (console[name] !== engines[name]) console[name] = join(engines[name], console[name]);
  }
  ending.onUncaught.push((error) => {
    const [file, line, column] = native.placeOf(error);
    reportError(`Uncaught ${internal("util").inspect(error)}`, file, line, column);
  });
}
