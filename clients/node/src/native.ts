// The addon, whose source is addon/addon.cc.
import type { Failure, SandboxError } from "./errors.ts";
import { loadAddon } from "./installation.ts";
import type { FrameKind } from "./shared/frame.capnp.ts";
import type { Parcel } from "./tape.ts";
import type { ExecResult, Outcome, StartOptions, Stats, Usage } from "./types.ts";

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
  kind: FrameKind;
  name: string;
  source: string;
  limits: Entries<number> | undefined;
  stop: Handle<"stop"> | undefined;
}

export type Callable = Handle<"sandbox"> | Handle<"link">;

/** As in clients/cpp/core/core.h. */
export const FileAction = { read: 0, write: 1, list: 2, remove: 3 } as const;

export type RawExecResult = Omit<ExecResult, "files"> & { files?: Entries<Buffer> };

interface Native {
  outbox: ArrayBuffer;
  inbox: ArrayBuffer;
  /** How deep a value may be nested. */
  maxDepth: number;
  onFailure(create: (failure: Failure & { packed?: Parcel }) => SandboxError): void;

  start(options: StartOptions): Promise<Opened>;
  connect(path: string): Promise<Opened>;
  /** The handle must not be used afterwards. */
  closeRuntime(runtime: Handle<"runtime">): Promise<void>;
  spawn: Operation<[Handle<"runtime">, options: object], Handle<"sandbox">>;
  makeTemplate: Operation<[Handle<"runtime">, options: object], Handle<"template">>;
  exec: Operation<[Handle<"runtime">, options: object], RawExecResult>;
  stats(runtime: Handle<"runtime">): Stats;
  /** Refuses new work from now on. True while there is other work. */
  drain(runtime: Handle<"runtime">): boolean;

  spawnCopy: Operation<[Handle<"template">, options: object], Handle<"sandbox">>;
  close: Operation<[Handle<"template" | "sandbox">], Outcome>;

  /**
   * A string for a call is a function's name. A string for a result says why that is past a limit. `tag` comes back with
   * its host calls, and `origin` is the ticket of the host call that makes it, or zero.
   */
  call: Operation<
    [Callable, call: Call | FrameKind | string, value: Parcel | null, tag: number, origin: number],
    Parcel | string
  >;
  maxValueBytes(target: Callable, limits: Entries<number> | undefined): number;
  /** The handle must not be used afterwards. */
  dropLink(link: Handle<"link">): void;
  file: Operation<[Handle<"sandbox">, action: number, path: string, contents: Uint8Array], Buffer>;
  usage: Operation<[Handle<"sandbox">], Usage>;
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
  whenAbandoned(ticket: number, tell: () => void): void;
  answerValue(ticket: number, value: Parcel): void;
  answerModule(ticket: number, source: string | undefined): void;
  /** With no name, the script learns only that the call failed. */
  answerError(ticket: number, cause: [unknown]): void;
  answerError(ticket: number, cause: [unknown], name: string, message: string, fields: Parcel | null): void;
}

export const native = loadAddon() as Native;
