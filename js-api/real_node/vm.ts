// `node:vm`, with no thread to watch the time, and with random numbers of its own in each fork.
import { native } from "../native.ts";
import { binding, errorWithCode, type Internal, internal, replace } from "./internals.ts";

declare module "../native.ts" {
  interface Native {
    /** True if it has cut `body` short. */
    runWithTimeout(milliseconds: number, body: () => void): boolean;
    mathOf(objectOfContext: object): Math;
  }
}

const { ContextifyScript } = binding("contextify");
const { runInContext } = ContextifyScript.prototype;
const { random } = Math;
const prepared = new WeakSet<object>();
let makeRandom: Internal;

/** V8 would seed it from a generator that all forks share. */
function replaceRandom(context: object | null | undefined): void {
  if (!context || prepared.has(context)) return;
  prepared.add(context);
  const source = "(draw) => ({ random() { return draw(); } }).random";
  makeRandom ??= new (internal("vm").Script)(source, { filename: "node:bulkhead/random" });
  const own = runInContext.call(makeRandom, context, -1, false, false, false)(random);
  native.mathOf(own).random = own;
}

replace(
  ContextifyScript.prototype,
  "runInContext",
  () =>
    function (context, timeoutMs, showsErrors, _onSigint, breaks) {
      replaceRandom(context);
      if (timeoutMs === -1) return runInContext.call(this, context, -1, showsErrors, false, breaks);
      let result: unknown;
      const isLate = native.runWithTimeout(timeoutMs, () => {
        result = runInContext.call(this, context, -1, showsErrors, false, breaks);
      });
      if (isLate)
        throw errorWithCode("ERR_SCRIPT_EXECUTION_TIMEOUT", `Script execution timed out after ${timeoutMs}ms`);
      return result;
    },
);

replace(internal("vm"), "compileFunction", (compile) => (code, parameters, options) => {
  const compiled = compile(code, parameters, options);
  replaceRandom(options?.parsingContext);
  return compiled;
});

// No signal reaches a script, and listening for this one would take a thread.
Object.assign(binding("contextify"), { startSigintWatchdog: () => true, stopSigintWatchdog: () => false });
