// The script's calls to its host.
import { native } from "../native.ts";
import { defineHidden } from "../webidl.ts";
import { Frame, type Received, unreadable } from "./frames.ts";

const ANY = 0;

interface Sent {
  readonly id: number;
  readonly bytes: number;
}

/** From the errors that host calls have thrown to their ids, by which the host finds the original. */
export const hostErrors = new WeakMap<object, number>();

const inFlight = new Map<number, { bytes: number; onAnswer: (answer: Received) => void }>();
/** Those of them whose answers the script no longer wants. They take room, but do not hold up its call. */
const abandoned = new Set<number>();
/** Those that wait for room, from `firstWaiting` on. An abandoned one stays in the queue, but not in the set. */
let queue: (() => void)[] = [];
let firstWaiting = 0;
const waiting = new Set<() => void>();
/** The host holds the arguments of the calls in flight, so their bytes are bounded as well as their number. */
const room = { calls: 0, bytes: 0 };
let bytesInFlight = 0;
let lastId = 0;

/** The host's functions, and whether each is declared to be async. */
let functions = new Map<string, boolean>();

export function configureHostCalls(plain: string[], async: string[], mostInFlight: number): void {
  functions = new Map();
  for (const name of plain) functions.set(name, false);
  for (const name of async) functions.set(name, true);
  room.calls = mostInFlight || Number.POSITIVE_INFINITY;
}

/** As a call of the host's begins. It has forgotten what was abandoned in the last one. */
export function resetHostCalls(maxValueBytes: number): void {
  room.bytes = maxValueBytes;
  if (abandoned.size === 0) return;
  abandoned.clear();
  inFlight.clear();
  bytesInFlight = 0;
}

function isFull(): boolean {
  return inFlight.size >= room.calls || bytesInFlight >= room.bytes;
}

function noteChange(): void {
  native.setAwaitsHost(inFlight.size > abandoned.size || waiting.size > 0);
}

function send(kind: Frame, name: string, value: unknown, isAsync: boolean): Sent {
  lastId = (lastId % 0x7fffffff) + 1;
  // A getter in the value may make a call of its own.
  const id = lastId;
  return { id, bytes: native.askHost(kind, id, name, value, isAsync) };
}

function unpack([kind, id, name, message, value]: Received): unknown {
  if (kind === Frame.HostReturn) return value;
  if (kind !== Frame.HostThrow) throw unreadable();
  const error = new ([TypeError, RangeError].find((type) => type.name === name) ?? Error)(message);
  if (name !== "" && name !== error.name) defineHidden(error, "name", name);
  hostErrors.set(error, id);
  throw error;
}

/** An async function, so that an error's stack has the script's `await` in it. */
async function unpackLater(answer: Promise<Received>): Promise<unknown> {
  return unpack(await answer);
}

function expect({ id, bytes }: Sent, onAnswer: (answer: Received) => void): void {
  inFlight.set(id, { bytes, onAnswer });
  bytesInFlight += bytes;
  noteChange();
}

export function onAnswer(answer: Received): void {
  const id = answer[1];
  const call = inFlight.get(id);
  if (!call) return;
  inFlight.delete(id);
  abandoned.delete(id);
  bytesInFlight -= call.bytes;
  call.onAnswer(answer);
  while (waiting.size > 0 && !isFull()) {
    const start = queue[firstWaiting++] as () => void;
    if (waiting.delete(start)) start();
  }
  if (2 * firstWaiting > queue.length) {
    queue = queue.slice(firstWaiting);
    firstWaiting = 0;
  }
  noteChange();
}

/** After `abandon`, the promise need never settle. */
export function callAsync(kind: Frame, name: string, value: unknown): [answer: Promise<unknown>, abandon: () => void] {
  const { promise, resolve, reject } = Promise.withResolvers<Received>();
  let sent: Sent | undefined;
  let held = value;
  const start = (): void => {
    try {
      sent = send(kind, name, held, true);
      expect(sent, resolve);
    } catch (error) {
      reject(error);
    }
    held = undefined;
  };
  const abandon = (): void => {
    if (sent && inFlight.has(sent.id)) abandoned.add(sent.id);
    waiting.delete(start);
    noteChange();
  };
  if (isFull()) {
    try {
      // The script may change its arguments meanwhile.
      held = native.clone(value);
      waiting.add(start);
      queue.push(start);
      noteChange();
    } catch (error) {
      reject(error);
    }
  } else {
    start();
  }
  return [unpackLater(promise), abandon];
}

/** Blocks until the host has an answer, even if it takes a promise to get there. */
export function callSync(kind: Frame, name: string): unknown {
  const { id } = send(kind, name, [], false);
  const answer = native.awaitHost(id);
  return unpack(answer[0] === Frame.HostPending ? native.awaitHost(id) : answer);
}

/** It is synchronous whenever the host's function returns no promise. */
function callFunction(name: string, args: unknown[]): unknown {
  const isAsync = functions.get(name);
  // A template's set-up may have kept one of its own host's.
  if (isAsync === undefined) throw new TypeError(`host.${name} is not a function of this sandbox's host`);
  if (isAsync) return callAsync(Frame.HostCall, name, args)[0];
  // It may yet return a promise, and must not overtake those that wait.
  while (isFull()) onAnswer(native.awaitHost(ANY));
  const sent = send(Frame.HostCall, name, args, false);
  const answer = native.awaitHost(sent.id);
  if (answer[0] !== Frame.HostPending) return unpack(answer);
  return unpackLater(new Promise((resolve) => expect(sent, resolve)));
}

export function hostFunction(name: string): (...args: unknown[]) => unknown {
  return Object.defineProperty((...args: unknown[]) => callFunction(name, args), "name", { value: name });
}
