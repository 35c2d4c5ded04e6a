// The host's functions and streams to which the script has links.
import { FrameKind } from "../../ipc/embedding/frame.capnp.ts";
import { sourceOf } from "../../ipc/embedding/lent_stream.ts";
import { native } from "../native.ts";
import { LINKS_FOR_HOST_STREAM, MOST_HOST_LINKS } from "./frames.ts";
import { platform } from "./platform.ts";

type HostCalls = Pick<typeof import("./host_calls.ts"), "callAsync" | "callFunction">;

/** Handed in, since the answers to host calls in turn have links. */
let hostCalls: HostCalls;

export function borrowThrough(given: HostCalls): void {
  hostCalls = given;
}

/** It goes back to the host when this is collected. */
interface Loan {
  readonly link: number;
}

const loans = new Map<number, WeakRef<Loan>>();
const streams = new Set<number>();
let forsaken: FinalizationRegistry<number> | undefined;
let collectsAt = MOST_HOST_LINKS / 4;

export function giveBack(link: number): void {
  loans.delete(link);
  streams.delete(link);
  native.releaseToHost(Uint32Array.of(link), 0);
}

/** As the host counts them. */
const count = () => loans.size + (LINKS_FOR_HOST_STREAM - 1) * streams.size;

/** The collector goes by memory, and a link takes too little of that for it to run in time. */
function collectIfMany(): void {
  if (count() < collectsAt) return;
  native.collectGarbage();
  for (const [link, loan] of loans) if (!loan.deref()) giveBack(link);
  collectsAt = count() + Math.max(Math.floor((MOST_HOST_LINKS - count()) / 4), 64);
}

function borrow(link: number): Loan {
  collectIfMany();
  const loan = { link };
  loans.set(link, new WeakRef(loan));
  forsaken ??= new FinalizationRegistry((it) => loans.has(it) && !loans.get(it)?.deref() && giveBack(it));
  forsaken.register(loan, link);
  return loan;
}

const isOpen = (loan: Loan) => loans.get(loan.link)?.deref() === loan;

/** Those of a template's host mean nothing to that of a sandbox. */
export function forgetBorrowed(): void {
  if (loans.size === 0) return;
  loans.clear();
  streams.clear();
}

export function borrowFunction(link: number): (...args: unknown[]) => unknown {
  const loan = borrow(link);
  return (...args) => {
    if (!isOpen(loan)) throw new TypeError("This function is not one of this sandbox's host");
    return hostCalls.callFunction(FrameKind.LinkCall, loan.link, args);
  };
}

class BorrowedStream implements AsyncIterableIterator<unknown> {
  readonly #loan: Loan;
  /** The host gives one chunk at a time. */
  #previous: Promise<unknown> = Promise.resolve();
  #stopPull: (() => void) | undefined;

  constructor(link: number) {
    this.#loan = borrow(link);
    streams.add(link);
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<IteratorResult<unknown>> {
    const step = this.#previous.then(() => this.#pull());
    this.#previous = step.catch(() => {});
    return step;
  }

  async return(value?: unknown): Promise<IteratorResult<unknown>> {
    this.#stopPull?.();
    this.#close();
    return { done: true, value };
  }

  async #pull(): Promise<IteratorResult<unknown>> {
    let chunk: unknown[] = [];
    try {
      if (isOpen(this.#loan)) {
        const [answer, abandon] = hostCalls.callAsync(FrameKind.HostPull, this.#loan.link, []);
        chunk = await new Promise<unknown[]>((resolve, reject) => {
          this.#stopPull = () => {
            abandon();
            resolve([]);
          };
          answer.then(resolve as (value: unknown) => void, reject);
        });
      }
    } finally {
      this.#stopPull = undefined;
      if (chunk.length === 0) this.#close();
    }
    return chunk.length === 0 ? { done: true, value: undefined } : { done: false, value: chunk[0] };
  }

  #close(): void {
    if (isOpen(this.#loan)) giveBack(this.#loan.link);
  }
}

export function readableOf(chunks: AsyncIterator<unknown>): object {
  return new platform.ReadableStream(sourceOf(chunks), { highWaterMark: 0 });
}

export function borrowStream(link: number, isReadable: boolean): object {
  const stream = new BorrowedStream(link);
  return isReadable ? readableOf(stream) : stream;
}
