// Which call a host function is working for.
import { AsyncLocalStorage, AsyncResource } from "node:async_hooks";

/** A call in progress, or a sandbox's whole life. */
export class Caller {
  /** Its host calls run in its caller's async context, and so see its AsyncLocalStorage. */
  #context: AsyncResource | undefined = new AsyncResource("BULKHEAD");
  #end: AbortController | undefined;
  /** Its fetches that have no response yet. */
  fetches: Set<AbortController> | undefined;

  get signal(): AbortSignal {
    this.#end ??= new AbortController();
    if (!this.#context) this.#end.abort();
    return this.#end.signal;
  }

  run(body: () => void): void {
    if (this.#context) this.#context.runInAsyncScope(body);
    else body();
  }

  end(hasFailed: boolean): void {
    this.#context = undefined;
    this.#end?.abort();
    if (hasFailed) for (const fetch of this.fetches ?? []) fetch.abort();
  }
}

/** One host call. */
export interface Question {
  readonly ticket: number;
  readonly isBlocking: boolean;
  readonly maxBytes: number;
  readonly caller: Caller;
}

export const currentQuestion = new AsyncLocalStorage<Question>();

/**
 * For a host function: a signal that is aborted when the call that it works for has ended, in whatever way. If the script
 * has called it for no open call, that is when the sandbox has.
 */
export function callSignal(): AbortSignal {
  const question = currentQuestion.getStore();
  if (!question) throw new TypeError("callSignal() is only for a host function, and what that has started");
  return question.caller.signal;
}
