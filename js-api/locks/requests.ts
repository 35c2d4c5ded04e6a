// Locks as both kinds of context use them: https://w3c.github.io/web-locks/#algorithms. The supervisor has the queues.
import { IfBusy, LockNews } from "../../ipc/sharing/sharing.capnp.ts";
import { embedding } from "../embedding/embedding.ts";
import { releasers } from "../embedding/unwinding.ts";
import { native } from "../native.ts";

declare module "../native.ts" {
  interface Native {
    /** Comes before the first request. */
    listenForLocks(listener: (ticket: number, news: LockNews) => void): void;
    requestLock(name: string, isShared: boolean, ifBusy: IfBusy): number;
    releaseLock(ticket: number): void;
    /** Undefined if there are too many. */
    queryLocks(): [name: string, context: number, isShared: boolean, isHeld: boolean][] | undefined;
  }
}

export type LockMode = "shared" | "exclusive";

export interface LockInfo {
  name: string;
  mode: LockMode;
  clientId: string;
}

let requests: Map<number, LockRequest> | undefined;

const interrupted = () => Object.assign(new Error("The call was interrupted"), { name: "AbortError" });

export class LockRequest {
  readonly #result = Promise.withResolvers<unknown>();
  /** Settles as the callback's result does, once the lock is released. */
  readonly released = this.#result.promise;
  readonly #answer = Promise.withResolvers<boolean>();
  readonly #stolen: () => unknown;
  readonly #call = embedding.currentCall();
  /** Zero once the request is over. */
  #ticket = 0;

  /** `callback` learns whether it has the lock. `stolen` makes the error for a lock that another has taken away. */
  constructor(
    name: string,
    { mode, ifAvailable, steal }: { mode: LockMode; ifAvailable: boolean; steal: boolean },
    callback: (isGranted: boolean) => unknown,
    stolen: () => unknown,
  ) {
    if (!requests) {
      requests = new Map();
      native.listenForLocks(LockRequest.#onNews);
      releasers.push(LockRequest.#abortAllOf);
    }
    this.#stolen = stolen;
    // Its code will not come to an end, so nothing would release the lock.
    if (embedding.isStopped(this.#call)) return;
    const ifBusy = steal ? IfBusy.Steal : ifAvailable ? IfBusy.GiveUp : IfBusy.Wait;
    // As JSON, because UTF-8 has no way to tell lone surrogates apart.
    this.#ticket = native.requestLock(JSON.stringify(name), mode === "shared", ifBusy);
    requests.set(this.#ticket, this);
    // Through a promise, the callback works for the same host's call, and in the same AsyncLocalStorage, as its request.
    this.#answer.promise.then(callback).then(
      (value) => {
        this.#release();
        this.#result.resolve(value);
      },
      (error) => this.abort(error),
    );
  }

  abort(reason: unknown): void {
    this.#release();
    this.#result.reject(reason);
  }

  #release(): void {
    if (this.#ticket === 0) return;
    requests?.delete(this.#ticket);
    native.releaseLock(this.#ticket);
    this.#ticket = 0;
  }

  static #abortAllOf(call: number): void {
    // The newest first, so that no lock is passed on to a request that is about to go.
    for (const request of [...(requests?.values() ?? [])].reverse()) {
      if (request.#call === call) request.abort(interrupted());
    }
  }

  static #onNews(ticket: number, news: LockNews): void {
    const request = requests?.get(ticket) as LockRequest;
    if (news === LockNews.Stolen) request.abort(request.#stolen());
    else request.#answer.resolve(news === LockNews.Granted);
  }
}

/** Throws a RangeError if there are too many. */
export function queryLocks(): { held: LockInfo[]; pending: LockInfo[] } {
  const all = native.queryLocks();
  if (!all) throw new RangeError("query() lists at most 10,000 locks and requests, with 1 MB of names");
  const snapshot = { held: [] as LockInfo[], pending: [] as LockInfo[] };
  for (const [name, context, isShared, isHeld] of all) {
    const info: LockInfo = { name: JSON.parse(name), mode: isShared ? "shared" : "exclusive", clientId: `${context}` };
    snapshot[isHeld ? "held" : "pending"].push(info);
  }
  return snapshot;
}
