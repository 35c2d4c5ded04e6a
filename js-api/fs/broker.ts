// Each function of `fs` is written once, as a generator of requests to the supervisor. This file runs
// such steps: at once for the synchronous style, or through the event loop for the other two.

import type { FileOperation } from "../../ipc/files/files.capnp.ts";
import { native } from "../native.ts";
import { nextTick } from "../timers/timers.ts";

type Success = [errno: 0, number: number, data: ArrayBuffer, file: number, lendable: boolean];
/** A success that has neither data nor a file is only its number. */
type Reply = number | Success | [errno: number, reason: string];

declare module "../native.ts" {
  interface Native {
    /** A `FileRequest` of files.capnp. With a callback it returns a ticket, and without one it waits. */
    fileRequest(
      callback: ((reply: Reply) => void) | undefined,
      operation: FileOperation,
      file: number,
      path: string | undefined,
      other: string | undefined,
      flags: number,
      mode: number,
      position: number,
      length: number,
      data: Uint8Array | undefined,
      accessed: number,
      modified: number,
    ): Reply;
    /** Whether a request keeps the loop alive. */
    fileSetHolds(ticket: number, holds: boolean): void;
    fileInPollPhase(callback: () => void): void;
    /** Returns the count, which is negative if the supervisor is to be asked. */
    fileReadHere(file: number, into: Uint8Array, position: number, mayWait: boolean): number;
    /** For one that is about to be filled: it may have the pages of a buffer that has died. */
    fileNewBuffer(size: number): ArrayBuffer | undefined;
    fileDescribeErrno(errno: number): [code: string, description: string];
  }
}

/** `kMaxFileCalls` and `kMaxFileChunk` in protocol.h. */
const MAX_CALLS = 16;
export const MAX_CHUNK = 256 * 1024;

export interface Fields {
  file?: number;
  path?: string;
  other?: string;
  flags?: number;
  mode?: number;
  position?: number;
  length?: number;
  /** Only the first `MAX_CHUNK` bytes are sent. */
  data?: Uint8Array;
  accessed?: number;
  modified?: number;
  /** Is given a function that says whether the request keeps the loop alive. */
  onBegun?: (setHolds: (holds: boolean) => void) => void;
}

/** Undefined asks for a turn of the loop, and gets whether there was one. */
type Step = [FileOperation, Fields] | undefined;
export type Steps<T> = Generator<Step, T, unknown>;
export type Callback<T> = (error: Error | null, result?: T) => void;

export type SystemError = Error & { errno: number; code: string; syscall: string };

export function systemError(errno: number, syscall: string, { path, other }: Fields = {}, reason = ""): SystemError {
  const [code, description] = native.fileDescribeErrno(errno);
  const paths = (path === undefined ? "" : ` '${path}'`) + (other === undefined ? "" : ` -> '${other}'`);
  const error = new Error(`${code}: ${description}, ${syscall}${paths}${reason && `: ${reason}`}`);
  return Object.assign(
    error,
    { errno: -errno, code, syscall },
    path !== undefined && { path },
    other !== undefined && { dest: other },
  );
}

export const codeOf = (error: unknown) => (error as SystemError).code;

export interface Answer {
  number: number;
  data: ArrayBuffer;
  file: number;
  lendable: boolean;
}

const NO_DATA = new ArrayBuffer(0);

/** Gives undefined for the failures that `tolerates` takes, and so spares them an error with its stack. */
export function* attempt(
  operation: FileOperation,
  syscall: string,
  fields: Fields,
  tolerates: (errno: number) => boolean,
): Steps<Answer | undefined> {
  const reply = (yield [operation, fields]) as Reply;
  return typeof reply !== "number" && reply[0] !== 0 && tolerates(reply[0])
    ? undefined
    : toAnswer(reply, syscall, fields);
}

/** `syscall` is the name that Node has in its errors. */
export function* ask(operation: FileOperation, syscall: string, fields: Fields): Steps<Answer> {
  return toAnswer((yield [operation, fields]) as Reply, syscall, fields);
}

function toAnswer(reply: Reply, syscall: string, fields: Fields): Answer {
  if (typeof reply === "number") return { number: reply, data: NO_DATA, file: 0, lendable: false };
  if (reply[0] !== 0) throw systemError(reply[0], syscall, fields, reply[1] as string);
  const success = reply as Success;
  return { number: success[1], data: success[2], file: success[3], lendable: success[4] };
}

/** Goes on in a later poll phase, and gives true. In the synchronous style it gives false at once. */
export function* nextTurn(): Steps<boolean> {
  return (yield undefined) as boolean;
}

function send(step: [FileOperation, Fields], callback?: (reply: Reply) => void): Reply {
  const { file = 0, path, other, flags = 0, mode = 0, position = -1, length = 0, data } = step[1];
  const { accessed = 0, modified = 0 } = step[1];
  return native.fileRequest(
    callback,
    step[0],
    file,
    path,
    other,
    flags,
    mode,
    position,
    length,
    data,
    accessed,
    modified,
  );
}

interface Waiting {
  step: [FileOperation, Fields];
  resume: (reply: Reply) => void;
  next?: Waiting;
}

let calls = 0;
let firstWaiting: Waiting | undefined;
let lastWaiting: Waiting | undefined;

function beginWaiting(): void {
  while (calls < MAX_CALLS && firstWaiting) {
    const { step, resume } = firstWaiting;
    firstWaiting = firstWaiting.next;
    if (!firstWaiting) lastWaiting = undefined;
    const ticket = send(step, (reply) => {
      calls--;
      beginWaiting();
      resume(reply);
    }) as number;
    calls++;
    step[1].onBegun?.((holds) => native.fileSetHolds(ticket, holds));
  }
}

function begin(step: Step, resume: (reply: unknown) => void): void {
  if (step) {
    const waiting = { step, resume };
    if (lastWaiting) lastWaiting.next = waiting;
    else firstWaiting = waiting;
    lastWaiting = waiting;
    beginWaiting();
  } else {
    native.fileInPollPhase(() => resume(true));
  }
}

function advance<T>(steps: Steps<T>, reply?: unknown): IteratorResult<Step, T> {
  try {
    return steps.next(reply);
  } catch (error) {
    // The generators' frames would crowd the script's own out of the stack.
    if (error instanceof Error && "code" in error) Error.captureStackTrace(error, advance);
    throw error;
  }
}

export function runSync<T>(steps: Steps<T>): T {
  let state = advance(steps);
  while (!state.done) state = advance(steps, state.value ? send(state.value) : false);
  return state.value;
}

/** A bad argument, which is what fails before the first step, is thrown. Any later error goes to `callback`. */
export function run<T>(steps: Steps<T>, callback: Callback<T>): void {
  const resume = (reply: unknown) => {
    let state: IteratorResult<Step, T>;
    try {
      state = advance(steps, reply);
    } catch (error) {
      callback(error as Error);
      return;
    }
    if (state.done) callback(null, state.value);
    else begin(state.value, resume);
  };
  const first = advance(steps);
  if (first.done) nextTick(callback, null, first.value);
  else begin(first.value, resume);
}

export function runPromised<T>(steps: Steps<T>): Promise<T> {
  return new Promise((resolve, reject) =>
    run(steps, (error, result) => (error ? reject(error) : resolve(result as T))),
  );
}
