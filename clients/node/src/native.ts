// The addon, whose source is addon/addon.cc.
import type { Failure, SandboxError } from "./errors.ts";
import { loadAddon } from "./installation.ts";
import type { Parcel } from "./tape.ts";
import type { ExecResult, Outcome, StartOptions, Usage } from "./types.ts";

export interface Handle<Kind> {
  readonly kind: Kind;
}

export type Entries<T> = [name: string, value: T][];

/** Gets an operation's result. Without one the operation blocks, and returns that. */
export type Done<T> = ((result: T | SandboxError) => void) | undefined;
type Operation<Arguments extends unknown[], T> = (...args: [...Arguments, done: Done<T>]) => T | SandboxError;

export interface Opened {
  handle: Handle<"runtime">;
  pid: number;
}

export interface Call {
  kind: "run" | "load" | "call";
  name: string;
  source: string;
  limits: Entries<number> | undefined;
  stop: Handle<"stop"> | undefined;
}

export interface Message {
  headers: Entries<string>;
  body?: Uint8Array<ArrayBuffer> | undefined;
}

interface Native {
  outbox: ArrayBuffer;
  inbox: ArrayBuffer;
  onFailure(create: (failure: Failure & { packed?: Parcel }) => SandboxError): void;

  start(options: StartOptions): Promise<Opened>;
  connect(path: string): Promise<Opened>;
  /** The handle must not be used afterwards. */
  closeRuntime(runtime: Handle<"runtime">): Promise<void>;
  spawn: Operation<[Handle<"runtime">, options: object], Handle<"sandbox">>;
  makeTemplate: Operation<[Handle<"runtime">, options: object], Handle<"template">>;
  exec: Operation<[Handle<"runtime">, options: object], ExecResult>;

  spawnCopy: Operation<[Handle<"template">, options: object], Handle<"sandbox">>;
  closeTemplate: Operation<[Handle<"template">], Outcome>;

  /** A string for a call is a function's name. A string for a result says why that is past a limit. */
  call: Operation<[Handle<"sandbox">, call: Call | string, value: Parcel | null], Parcel | string>;
  maxValueBytes(sandbox: Handle<"sandbox">, limits: Entries<number> | undefined): number;
  usage: Operation<[Handle<"sandbox">], Usage>;
  closeSandbox: Operation<[Handle<"sandbox">], Outcome>;
  isClosed(sandbox: Handle<"sandbox">): boolean;

  /** Throws the error that writing it for a sandbox would, which names the path to a value that cannot cross. */
  writeClone(parcel: Parcel): unknown;

  /** The CPU time of this thread. */
  threadCpuMs(): number;

  createStop(): Handle<"stop">;
  requestStop(stop: Handle<"stop">): void;

  /** See `Reply` in clients/cpp/core/core.h. */
  hasRoom(ticket: number): boolean;
  onRoom(ticket: number, give: () => void): void;
  answerValue(ticket: number, value: Parcel): void;
  answerModule(ticket: number, source: string | undefined): void;
  answerFetch(ticket: number, response: Message & { status: number; statusText: string }): void;
  /** With no name, the script learns only that the call failed. */
  answerError(ticket: number, cause: [unknown]): void;
  answerError(ticket: number, cause: [unknown], name: string, message: string, fields: Parcel | null): void;
}

export const native = loadAddon() as Native;
