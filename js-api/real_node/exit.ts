import { native } from "../native.ts";
import { binding, type Internal, internal, process, replace } from "./internals.ts";

const { getPromiseDetails, constants, privateSymbols } = binding("util");
const UNSETTLED_AWAIT = 13;
const { exit } = process;

export const ending = {
  /** The uncaught error that ends the context, for the report. */
  failure: "",
  onExit: (_code: number): void => {},
  onUncaught: [] as ((error: unknown) => void)[],
};

/** Node.js marks a CommonJS script as it begins to run, and keeps a module once that is linked. */
function hasMainBegun(): boolean {
  const { kIsExecuting } = internal("internal/modules/cjs/loader");
  const module = (globalThis as Internal)[privateSymbols.entry_point_module_private_symbol];
  // Code without a file gets such globals.
  if (Object.hasOwn(globalThis, "__filename")) return true;
  return module !== undefined || process.mainModule?.[kIsExecuting] !== undefined;
}

export function exitWith(code: number): never {
  ending.onExit(code);
  if (ending.failure !== "" && !hasMainBegun()) native.noteFailureToLoad();
  return native.exit(code, code === 0 ? "" : ending.failure);
}

function summarize(error: unknown): string {
  try {
    return binding("types").isNativeError(error) ? `${error}` : internal("internal/util/inspect").inspect(error);
  } catch {
    return "exception that cannot be described";
  }
}

const mainPromise = (): Promise<void> | undefined =>
  (globalThis as Internal)[privateSymbols.entry_point_promise_private_symbol];

/** Whether the script is a module that has not run to its end. */
export function isMainPending(): boolean {
  const promise = mainPromise();
  return promise !== undefined && getPromiseDetails(promise)[0] === constants.kPending;
}

export function watchMain(): void {
  if (!isMainPending()) return;
  native.setAwaiting(true);
  mainPromise()?.then(() => native.setAwaiting(false));
}

export function beforeExit(): void {
  process.emit("beforeExit", process.exitCode ?? 0);
}

export function finish(): never {
  if (isMainPending() && !process.exitCode) {
    ending.failure = "a top-level await can never settle";
    process._rawDebug(`Warning: Detected unsettled top-level await in ${process.argv[1]}`);
    process.exitCode = UNSETTLED_AWAIT;
  }
  try {
    exit();
  } catch (error) {
    binding("errors").triggerUncaughtException(error, false);
  }
  return exitWith(Number(process.exitCode ?? 0));
}

function tellOfUncaught(error: unknown): void {
  for (let i = 0; i < ending.onUncaught.length; i++) ending.onUncaught[i]?.(error);
}

replace(process, "reallyExit", () => (code) => exitWith(code | 0));

replace(process, "_fatalException", (handle) => (error, isFromPromise) => {
  const outer = ending.failure;
  // Before the listeners of `exit` run, which may end the process themselves.
  if (process.listenerCount("uncaughtException") === 0) ending.failure = summarize(error);
  let isHandled = false;
  try {
    isHandled = handle(error, isFromPromise);
  } catch (another) {
    ending.failure = summarize(another);
    tellOfUncaught(another);
    throw another;
  }
  if (isHandled) ending.failure = outer;
  else tellOfUncaught(error);
  return isHandled;
});
