// A sandbox interrupts a call by terminating its task, and that runs no `finally`. So where the runtime calls a script's
// code while state that outlives the task is half changed, its `finally` is also noted here.
import { embedding } from "./embedding.ts";

const pending: { readonly call: number; readonly cleanup: () => void }[] = [];

/** Returns the function for the `finally` to call. */
export function evenIfInterrupted(cleanup: () => void): () => void {
  const depth = pending.length;
  pending.push({ call: embedding.currentCall(), cleanup });
  return () => {
    pending.length = Math.min(depth, pending.length);
    cleanup();
  };
}

/** After a termination. If it has stopped short of code that is still running, `outerCall` is that code's. */
export function unwind(outerCall: number): void {
  while (pending.length > 0 && (outerCall === 0 || pending.at(-1)?.call !== outerCall)) pending.pop()?.cleanup();
}

/** Each lets go of what an interrupted call has held across tasks. */
export const releasers: ((call: number) => void)[] = [];
