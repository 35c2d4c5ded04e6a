// The script's calls to its host.
import { native } from "../native.ts";
import { defineHidden } from "../webidl.ts";
import { Frame, type Received, unreadable } from "./frames.ts";

/** From the errors that host calls have thrown to their ids, by which the host finds the original. */
export const hostErrors = new WeakMap<object, number>();

const inFlight = new Map<number, (answer: Received) => void>();
/** Those that wait for room among the calls in flight. A Set gives up its first entry in constant time. */
const waiting = new Set<() => void>();
let mostInFlight = 0;
let lastId = 0;

export function limitHostCalls(count: number): void {
  mostInFlight = count || Number.POSITIVE_INFINITY;
}

function send(kind: Frame, name: string, value: unknown, isAsync: boolean): number {
  lastId = (lastId % 0x7fffffff) + 1;
  // A getter in the value may make a call of its own.
  const id = lastId;
  native.askHost(kind, id, name, value, isAsync);
  return id;
}

function unpack([kind, id, name, message, value]: Received): unknown {
  if (kind === Frame.HostReturn) return value;
  if (kind !== Frame.HostThrow) throw unreadable();
  const error = new Error(message);
  if (name !== "" && name !== error.name) defineHidden(error, "name", name);
  hostErrors.set(error, id);
  throw error;
}

/** An async function, so that an error's stack has the script's `await` in it. */
async function unpackLater(answer: Promise<Received>): Promise<unknown> {
  return unpack(await answer);
}

function expect(id: number, onAnswer: (answer: Received) => void): void {
  inFlight.set(id, onAnswer);
  native.setAwaitsHost(true);
}

export function onAnswer(answer: Received): void {
  inFlight.get(answer[1])?.(answer);
  inFlight.delete(answer[1]);
  for (const start of waiting) {
    if (inFlight.size >= mostInFlight) break;
    waiting.delete(start);
    start();
  }
  if (inFlight.size === 0) native.setAwaitsHost(false);
}

export function callAsync(kind: Frame, name: string, value: unknown): Promise<unknown> {
  return unpackLater(
    new Promise((resolve, reject) => {
      if (inFlight.size < mostInFlight) return expect(send(kind, name, value, true), resolve);
      // The script may change its arguments meanwhile.
      const copy = native.clone(value);
      waiting.add(() => {
        try {
          expect(send(kind, name, copy, true), resolve);
        } catch (error) {
          reject(error);
        }
      });
    }),
  );
}

/** Blocks until the host has an answer, even if it takes a promise to get there. */
export function callSync(kind: Frame, name: string): unknown {
  const id = send(kind, name, [], false);
  const answer = native.awaitHost(id);
  return unpack(answer[0] === Frame.HostPending ? native.awaitHost(id) : answer);
}

/** It is synchronous whenever the host's function returns no promise. */
export function hostFunction(name: string, isAsync: boolean): (...args: unknown[]) => unknown {
  let hasReturnedPromise = false;
  const call = (...args: unknown[]): unknown => {
    if (isAsync || (hasReturnedPromise && inFlight.size >= mostInFlight)) return callAsync(Frame.HostCall, name, args);
    const id = send(Frame.HostCall, name, args, false);
    const answer = native.awaitHost(id);
    if (answer[0] !== Frame.HostPending) return unpack(answer);
    hasReturnedPromise = true;
    return unpackLater(new Promise((resolve) => expect(id, resolve)));
  };
  return Object.defineProperty(call, "name", { value: name });
}
