// The script's calls to its host. Guest::ask counts those in flight, so nothing here has to be exact if it is interrupted.
import { FrameKind } from "../../ipc/embedding/frame.capnp.ts";
import { native } from "../native.ts";
import { defineHidden } from "../webidl.ts";
import { type Received, Room, Standing, unreadable } from "./frames.ts";
import { takeBack } from "./lent.ts";
import { discardValue, receiveResponse, receiveValue, sendValue } from "./links.ts";

type Callee = string | number;

const ANY = 0;
const NO_LINKS = new Uint32Array();
const INTERRUPTED = "the call that made this host call was interrupted";

/** From the errors that host calls have thrown to their ids, by which the host finds the original. */
export const hostErrors = new WeakMap<object, number>();

/** A host call whose answer the script wants. */
interface Wanted {
  readonly id: number;
  /** That of the code that made it. */
  readonly scope: number;
  /** The open call that may have to wait for it, or zero. */
  readonly call: number;
  readonly isPull: boolean;
  readonly onAnswer: (answer: Received) => void;
  /** Set while it waits for room. It sends the host call, or with false gives its links up. */
  start: ((isWanted: boolean) => void) | undefined;
}

/** Those that wait for room, from `first` on. One that is wanted no more stays, without its `start`. */
interface Queue {
  entries: Wanted[];
  first: number;
}

const wanted = new Map<number, Wanted>();
/** By `shareOf`. */
const queues = new Map<number, Queue>();
let lastId = 0;
let isLive = false;
/** The host's functions, and whether each is declared to be async. */
let functions = new Map<string, boolean>();

export function configureHostCalls(plain: string[], async: string[], live: boolean): void {
  functions = new Map();
  for (const name of plain) functions.set(name, false);
  for (const name of async) functions.set(name, true);
  isLive = live;
  // What a template has asked of its host, that of a sandbox will not answer.
  if (wanted.size === 0) return;
  wanted.clear();
  queues.clear();
}

const shareOf = (scope: number) => (isLive ? scope : 0);

function nextId(): number {
  lastId = (lastId % 0x3fffffff) + 1;
  return lastId;
}

const aborted = (id: number, why: string): Received => [FrameKind.HostThrow, id, "AbortError", why, undefined];

function want(id: number, isPull: boolean, onAnswer: Wanted["onAnswer"]): Wanted {
  const entry = { id, scope: native.currentCall(), call: native.openCall(), isPull, onAnswer, start: undefined };
  wanted.set(id, entry);
  native.holdCall(entry.call, 1, isPull);
  native.setAwaitsHost(true);
  return entry;
}

/** False if it was not wanted any more. */
function forget(entry: Wanted): boolean {
  if (!wanted.delete(entry.id)) return false;
  native.holdCall(entry.call, -1, entry.isPull);
  if (wanted.size === 0) native.setAwaitsHost(false);
  const { start } = entry;
  entry.start = undefined;
  start?.(false);
  return true;
}

function abort(matches: (entry: Wanted) => boolean, why: string): void {
  for (const entry of wanted.values()) if (matches(entry) && forget(entry)) entry.onAnswer(aborted(0, why));
}

/** For a call that has failed: what it has not sent yet must not take the room of later calls. */
export function cancelWaiting(call: number): void {
  if (queues.size > 0)
    abort((it) => it.call === call && !!it.start, "the call failed before this host call had its turn");
}

export function cancelHostCallsOf(scope: number): void {
  abort((it) => it.scope === scope, INTERRUPTED);
  startWaiting();
}

function unpack([kind, id, name, message, value, hasLinks]: Received, revive = receiveValue): unknown {
  if (kind === FrameKind.HostReturn) return hasLinks ? revive(value) : value;
  if (kind === FrameKind.Interrupted) return unpack(aborted(0, INTERRUPTED));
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
async function unpackLater(answer: Promise<Received>, revive?: typeof receiveValue): Promise<unknown> {
  return unpack(await answer, revive);
}

export function onAnswer(answer: Received): void {
  // The script has a promise already.
  if (answer[0] === FrameKind.HostPending) return;
  const entry = wanted.get(answer[1]);
  if (!entry || !forget(entry)) {
    if (answer[5]) discardValue(answer[4]);
  } else if (isLive) {
    // So that its call pays for the rest of this task.
    native.runForCall(entry.scope, () => entry.onAnswer(answer));
  } else {
    entry.onAnswer(answer);
  }
  startWaiting();
}

export function startWaiting(): void {
  if (queues.size === 0) return;
  for (const [share, queue] of queues) {
    for (let next = queue.entries[queue.first]; next; next = queue.entries[queue.first]) {
      const { start } = next;
      const room = start ? native.roomFor(next.scope) : Room.free;
      if (room === Room.full) return;
      if (room === Room.shareIsFull) break;
      queue.first++;
      next.start = undefined;
      start?.(true);
    }
    if (queue.first === queue.entries.length) {
      queues.delete(share);
    } else if (2 * queue.first > queue.entries.length) {
      queue.entries = queue.entries.slice(queue.first);
      queue.first = 0;
    }
  }
}

/** Those that wait go first. The end of a call may have made room for them. */
function hasRoom(scope: number): boolean {
  startWaiting();
  return native.roomFor(scope) === Room.free;
}

function requireRunning(scope: number): void {
  if (native.standingOf(scope) !== Standing.fine) unpack(aborted(0, INTERRUPTED));
}

function enqueue(entry: Wanted): void {
  const share = shareOf(entry.scope);
  if (!queues.has(share)) queues.set(share, { entries: [], first: 0 });
  queues.get(share)?.entries.push(entry);
}

/** After `abandon`, the promise need never settle. */
export function callAsync(
  kind: FrameKind,
  callee: Callee,
  args: unknown[],
): [answer: Promise<unknown>, abandon: () => void] {
  const { promise, resolve, reject } = Promise.withResolvers<Received>();
  const entry = want(nextId(), kind === FrameKind.HostPull, resolve);
  const { id, scope } = entry;
  const fail = (error: unknown) => forget(entry) && reject(error);

  const sendLater = (value: unknown, firstLink = 0, linkCount?: number): undefined => {
    // The script may change its arguments meanwhile.
    const snapshot = native.snapshotForHost(value, native.maxValueBytes());
    entry.start = (isWanted) => {
      // Its turn may come in a later call, which has a lower limit.
      const fits = isLive || snapshot.byteLength <= native.maxValueBytes();
      if (isWanted && fits) return native.askHost(kind, id, callee, true, scope, snapshot, firstLink, linkCount);
      takeBack(firstLink, linkCount ?? 0);
      if (isWanted) fail(new RangeError("A value for the host is past limits.valueBytes"));
    };
    enqueue(entry);
  };
  try {
    requireRunning(scope);
    if (!entry.isPull && !hasRoom(scope)) sendValue(args, true, sendLater);
    else
      sendValue(
        args,
        true,
        (value, first, count) => void native.askHost(kind, id, callee, true, scope, value, first, count),
      );
  } catch (error) {
    fail(error);
  }
  const abandon = () => {
    const isSent = !entry.start;
    if (forget(entry) && isSent) native.releaseToHost(NO_LINKS, id);
  };
  return [unpackLater(promise, kind === FrameKind.FetchCall ? receiveResponse : undefined), abandon];
}

/** Blocks until the host has the module, even if it takes a promise to get there. */
export function askForModule(name: string): unknown {
  const scope = native.currentCall();
  requireRunning(scope);
  const id = nextId();
  native.askHost(FrameKind.ModuleCall, id, name, false, scope, []);
  let answer: Received;
  do answer = native.awaitHost(id);
  while (answer[0] === FrameKind.HostPending);
  return unpack(answer);
}

/** It is synchronous whenever the host's function returns no promise. */
export function callFunction(kind: FrameKind, callee: Callee, args: unknown[]): unknown {
  const scope = native.currentCall();
  requireRunning(scope);
  // It may yet return a promise, and must not overtake those that wait.
  while (!hasRoom(scope)) {
    const other = native.awaitHost(ANY);
    if (other[0] === FrameKind.Interrupted) unpack(other);
    onAnswer(other);
  }
  const id = nextId();
  sendValue(
    args,
    true,
    (value, first, count) => void native.askHost(kind, id, callee, false, scope, value, first, count),
  );
  const answer = native.awaitHost(id);
  if (answer[0] !== FrameKind.HostPending) return unpack(answer);
  return unpackLater(new Promise((resolve) => want(id, false, resolve)));
}

/** `path` has a NUL after the name of each group. */
export function hostFunction(path: string): (...args: unknown[]) => unknown {
  const call = (...args: unknown[]) => {
    const isAsync = functions.get(path);
    // A template's set-up may have kept one of its own host's.
    if (isAsync === undefined)
      throw new TypeError(`host.${path.replaceAll("\0", ".")} is not a function of this sandbox's host`);
    return isAsync ? callAsync(FrameKind.HostCall, path, args)[0] : callFunction(FrameKind.HostCall, path, args);
  };
  return Object.defineProperty(call, "name", { value: path.slice(path.lastIndexOf("\0") + 1) });
}
