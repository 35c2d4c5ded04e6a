import { native } from "../native.ts";

export const ending: {
  /** `process.exitCode` */
  code: number | undefined;
  /** Set once `process` can have listeners. */
  emit: ((name: "beforeExit" | "exit", code: number) => void) | undefined;
  /** Sends what WebSockets have held back, once there are any. */
  flush: (() => void) | undefined;
} = { code: undefined, emit: undefined, flush: undefined };

/** The first error that makes the tab's reason `error`. */
let failure: string | undefined;

export function noteFailure(summary: string): void {
  failure ??= summary;
}

/** Without a code, it is `process.exitCode`. The listeners of `exit` hear of it once, and may change it. */
export function exit(code = ending.code): never {
  const { emit } = ending;
  if (emit) {
    Object.assign(ending, { code, emit: undefined });
    emit("exit", code ?? 0);
    return exit();
  }
  ending.flush?.();
  return native.exit(code || (failure === undefined ? 0 : 1), failure ?? "");
}

/** For when the loop has run out. A listener may give it more to do. */
export function beforeExit(): void {
  ending.emit?.("beforeExit", ending.code ?? 0);
}
