// The script's calls to its host.

import { FrameKind } from "../../ipc/embedding/frame.capnp.ts";
import { native } from "../native.ts";
import { defineHidden } from "../webidl.ts";
import { type Received, unreadable } from "./frames.ts";

const ANY = 0;
/** The room of those that earlier calls have left, as a multiple of `hostCalls`. The host checks it in host_calls.cc. */
const MOST_LATE = 4;

interface Sent {
  readonly id: number;
  readonly bytes: number;
}

/** From the errors that host calls have thrown to their ids, by which the host finds the original. */
export const hostErrors = new WeakMap<object, number>();

/** A host call whose answer the script wants. */
interface Wanted {
  /** The call of the host's that has to wait for it, or zero. */
  readonly call: number;
  readonly onAnswer: (answer: Received) => void;
  isForgotten: boolean;
}

/** What is in flight of all that was sent during one call, which came after `answeredCalls` others. */
interface Share {
  readonly answeredCalls: number;
  count: number;
  bytes: number;
}

/** They take room until they are answered, also if their call is over or the script has abandoned them. */
const inFlight = new Map<number, { bytes: number; wanted: Wanted; share: Share }>();
/** Those that wait for room, from `firstWaiting` on. An abandoned one stays in the queue, but not in the map. */
let queue: Wanted[] = [];
let firstWaiting = 0;
const waiting = new Map<Wanted, () => void>();
let wantedCount = 0;
/** How many of those the latest call has to wait for. */
const own = { call: 0, count: 0 };
let mostInFlight = 0;
/** The host holds the arguments of the calls in flight, so their bytes are bounded as well as their number. */
let bytesInFlight = 0;
let latestShare: Share = { answeredCalls: -1, count: 0, bytes: 0 };
let lastId = 0;

/** The host's functions, and whether each is declared to be async. */
let functions = new Map<string, boolean>();

export function configureHostCalls(plain: string[], async: string[], most: number): void {
  functions = new Map();
  for (const name of plain) functions.set(name, false);
  for (const name of async) functions.set(name, true);
  mostInFlight = most || Number.POSITIVE_INFINITY;
  // What a template has asked of its host, that of a sandbox will not answer.
  if (inFlight.size === 0) return;
  for (const { wanted } of inFlight.values()) forget(wanted);
  for (const wanted of waiting.keys()) forget(wanted);
  inFlight.clear();
  bytesInFlight = 0;
  latestShare = { answeredCalls: -1, count: 0, bytes: 0 };
}

function currentShare(): Share {
  const answeredCalls = native.answeredCalls();
  if (latestShare.answeredCalls !== answeredCalls) latestShare = { answeredCalls, count: 0, bytes: 0 };
  return latestShare;
}

function isFull(): boolean {
  if (inFlight.size === 0) return false;
  const { count, bytes } = currentShare();
  if (count >= mostInFlight || inFlight.size >= (1 + MOST_LATE) * mostInFlight) return true;
  const mostBytes = native.maxValueBytes();
  return bytes >= mostBytes || bytesInFlight >= 2 * mostBytes;
}

/** Those that wait go first. The end of a call may have made room for them. */
function hasRoom(): boolean {
  startWaiting();
  return !isFull();
}

function noteChange(): void {
  native.setAwaitsHost(wantedCount > 0, own.count > 0 ? own.call : 0);
}

function want(onAnswer: Wanted["onAnswer"]): Wanted {
  const wanted = { call: native.openCall(), onAnswer, isForgotten: false };
  if (wanted.call !== 0) {
    own.count = wanted.call === own.call ? own.count + 1 : 1;
    own.call = wanted.call;
  }
  wantedCount++;
  noteChange();
  return wanted;
}

/** False if it was not wanted any more. */
function forget(wanted: Wanted): boolean {
  if (wanted.isForgotten) return false;
  wanted.isForgotten = true;
  wantedCount--;
  if (waiting.size > 0) waiting.delete(wanted);
  if (wanted.call !== 0 && wanted.call === own.call) own.count--;
  noteChange();
  return true;
}

/** For a call that has failed: what it has not sent yet must not take the room of later calls. */
export function cancelWaiting(): void {
  for (const wanted of waiting.keys()) {
    if (wanted.call !== native.openCall()) continue;
    forget(wanted);
    wanted.onAnswer([
      FrameKind.HostThrow,
      0,
      "AbortError",
      "the call failed before this host call had its turn",
      undefined,
    ]);
  }
}

function send(kind: FrameKind, name: string, value: unknown, isAsync: boolean): Sent {
  lastId = (lastId % 0x7fffffff) + 1;
  // A getter in the value may make a call of its own.
  const id = lastId;
  return { id, bytes: native.askHost(kind, id, name, value, isAsync) };
}

function unpack([kind, id, name, message, value]: Received): unknown {
  if (kind === FrameKind.HostReturn) return value;
  if (kind !== FrameKind.HostThrow) throw unreadable();
  const error = new ([TypeError, RangeError].find((type) => type.name === name) ?? Error)(message);
  if (name !== "" && name !== error.name) defineHidden(error, "name", name);
  for (const [key, field] of Object.entries(value ?? {})) {
    Object.defineProperty(error, key, { value: field, writable: true, enumerable: true, configurable: true });
  }
  hostErrors.set(error, id);
  throw error;
}

/** An async function, so that an error's stack has the script's `await` in it. */
async function unpackLater(answer: Promise<Received>): Promise<unknown> {
  return unpack(await answer);
}

function expect({ id, bytes }: Sent, wanted: Wanted): void {
  const share = currentShare();
  inFlight.set(id, { bytes, wanted, share });
  share.count++;
  share.bytes += bytes;
  bytesInFlight += bytes;
}

export function onAnswer(answer: Received): void {
  const id = answer[1];
  const sent = inFlight.get(id);
  if (!sent) return;
  inFlight.delete(id);
  bytesInFlight -= sent.bytes;
  sent.share.count--;
  sent.share.bytes -= sent.bytes;
  if (forget(sent.wanted)) sent.wanted.onAnswer(answer);
  startWaiting();
}

export function startWaiting(): void {
  if (queue.length === 0) return;
  while (waiting.size > 0 && !isFull()) {
    const next = queue[firstWaiting++] as Wanted;
    const start = waiting.get(next);
    waiting.delete(next);
    start?.();
  }
  if (waiting.size === 0) firstWaiting = queue.length;
  if (2 * firstWaiting > queue.length) {
    queue = queue.slice(firstWaiting);
    firstWaiting = 0;
  }
}

/** After `abandon`, the promise need never settle. */
export function callAsync(
  kind: FrameKind,
  name: string,
  value: unknown,
): [answer: Promise<unknown>, abandon: () => void] {
  const { promise, resolve, reject } = Promise.withResolvers<Received>();
  const wanted = want(resolve);
  const orReject = (step: () => void): void => {
    try {
      step();
    } catch (error) {
      forget(wanted);
      reject(error);
    }
  };
  orReject(() => {
    if (hasRoom()) return expect(send(kind, name, value, true), wanted);
    // The script may change its arguments meanwhile.
    const snapshot = native.snapshotForHost(value, native.maxValueBytes()) as ArrayBuffer;
    const start = (): void => {
      // Its turn may come in a later call, which has a lower limit.
      if (snapshot.byteLength > native.maxValueBytes())
        throw new RangeError("A value for the host is past limits.valueBytes");
      expect(send(kind, name, snapshot, true), wanted);
    };
    waiting.set(wanted, () => orReject(start));
    queue.push(wanted);
  });
  return [unpackLater(promise), () => void forget(wanted)];
}

/** Blocks until the host has an answer, even if it takes a promise to get there. */
export function callSync(kind: FrameKind, name: string): unknown {
  const { id } = send(kind, name, [], false);
  const answer = native.awaitHost(id);
  return unpack(answer[0] === FrameKind.HostPending ? native.awaitHost(id) : answer);
}

/** It is synchronous whenever the host's function returns no promise. */
function callFunction(name: string, args: unknown[]): unknown {
  const isAsync = functions.get(name);
  // A template's set-up may have kept one of its own host's.
  if (isAsync === undefined) throw new TypeError(`host.${name} is not a function of this sandbox's host`);
  if (isAsync) return callAsync(FrameKind.HostCall, name, args)[0];
  // It may yet return a promise, and must not overtake those that wait.
  while (!hasRoom()) onAnswer(native.awaitHost(ANY));
  const sent = send(FrameKind.HostCall, name, args, false);
  const answer = native.awaitHost(sent.id);
  if (answer[0] !== FrameKind.HostPending) return unpack(answer);
  return unpackLater(new Promise((resolve) => expect(sent, want(resolve))));
}

export function hostFunction(name: string): (...args: unknown[]) => unknown {
  return Object.defineProperty((...args: unknown[]) => callFunction(name, args), "name", { value: name });
}
