// The script's functions and streams to which its host has links.
import { LentStream, readerOf } from "../../ipc/embedding/lent_stream.ts";
import { native } from "../native.ts";
import { MOST_SANDBOX_LINKS } from "./frames.ts";

export interface Lendable {
  readonly value: object;
  /** A stream of bytes, whose chunks may be cut anywhere. */
  readonly isBody: boolean;
}

const lent = new Map<number, object>();
let nextLink = 1;

/** Gives them links that follow each other, and returns the first. */
export function lend(lendables: Lendable[]): number {
  if (lent.size + lendables.length > MOST_SANDBOX_LINKS) {
    throw new RangeError(
      `The host already has ${lent.size} functions and streams of this sandbox's, and the most is ${MOST_SANDBOX_LINKS}`,
    );
  }
  const things = lendables.map((it) =>
    typeof it.value === "function" ? it.value : new LentStream(readerOf(it.value), it.isBody),
  );
  // After four billion, some of the first may still be there.
  while (things.some((_, i) => lent.has((nextLink + i) >>> 0))) nextLink = (nextLink + 1) >>> 0;
  const first = nextLink;
  for (const thing of things) {
    lent.set(nextLink, thing);
    if (thing instanceof LentStream) native.noteStream(nextLink, true);
    nextLink = (nextLink + 1) >>> 0;
  }
  return first;
}

/** A stream is cancelled, which does nothing to one that has ended. Returns when that is done. */
export function release(link: number, reason?: unknown): unknown {
  const thing = lent.get(link);
  lent.delete(link);
  if (!(thing instanceof LentStream)) return undefined;
  native.noteStream(link, false);
  return thing.cancel(reason);
}

/** For links that the host has not got after all. */
export function takeBack(first: number, count: number): void {
  for (let i = 0; i < count; i++) release((first + i) >>> 0);
}

/** Those that a template's host has got are nothing to its copies. */
export function forgetLent(): void {
  if (lent.size > 0) lent.clear();
}

export function invoke(link: number, args: unknown[]): unknown {
  return Reflect.apply(lent.get(link) as () => unknown, undefined, args);
}

export function pull(link: number): unknown {
  return (lent.get(link) as LentStream | undefined)?.pull(native.maxValueBytes()) ?? [];
}
