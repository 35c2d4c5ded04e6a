// What a sandbox and its host say to each other. ipc/embedding/frame.capnp has the details.
import type { FrameKind } from "../../ipc/embedding/frame.capnp.ts";
import { native } from "../native.ts";
import { platform } from "./platform.ts";

/** If the value could not be read, `kind` has its bits flipped. The `id` is that of a call, or else of a host call. */
export type Received = [
  kind: FrameKind,
  id: number,
  name: string,
  text: string,
  value: unknown,
  hasLinks?: boolean,
  target?: number,
];

/** What guest.cc calls. */
export type Handlers = [
  receive: (...frame: Received) => void,
  /** Gets the frame of a call that was interrupted before it began. */
  discard: (...frame: Received) => void,
  /** Cancels the timers and host calls of a call that has been interrupted. */
  cancel: (call: number) => void,
  unwind: (outerCall: number) => void,
  /** The first worker is about to start. */
  noteWorker: () => void,
  prepareToFreeze: (expectsCells: boolean) => void,
];

export type Configuration = [
  functions: string[],
  asyncFunctions: string[],
  hasModules: boolean,
  hasFetch: boolean,
  streamsUploads: boolean,
  isLive: boolean,
];

export type Failure = [name: string, message: string, stack: string, hostCall: number, thrown: unknown];

/** See interrupter.h. */
export const Standing = { fine: 0, stopped: 1, silenced: 2 } as const;

/** See host_call_room.h. */
export const Room = { free: 0, shareIsFull: 1, full: 2 } as const;

export const [MOST_SANDBOX_LINKS, MOST_HOST_LINKS, LINKS_FOR_HOST_STREAM] = native.hostLimits();

export function unreadable(): Error {
  return new platform.DOMException(
    "A value from the host cannot be read: it is malformed, or too deep",
    "DataCloneError",
  );
}

declare module "../native.ts" {
  interface Native {
    hostLimits(): [sandboxLinks: number, hostLinks: number, forHostStream: number];

    /** With a `linkCount`, the value has the form for links. False if the call wants none any more. */
    resolveCall(call: number, value: unknown, firstLink?: number, linkCount?: number): boolean;
    rejectCall(...failure: [...Failure, call: number]): void;
    /** The running call fails with it only if it stalls. */
    noteLeftoverError(...failure: Failure): void;
    /** Counts what the call has to wait for once it has its value. */
    holdCall(call: number, count: number, isForCellsOnly: boolean): void;
    /** The open call that the running code works for, or zero. */
    openCall(): number;
    standingOf(call: number): number;

    /** The size of the value's clone. Throws if it cannot cross. */
    sizeForHost(value: unknown): number;
    /** Writes a value for the host now. `askHost` takes the result in its place later. */
    snapshotForHost(value: unknown, maxBytes: number): ArrayBuffer;
    /** That of the running call. */
    maxValueBytes(): number;

    roomFor(call: number): number;
    /** `callee` is a name, or a link of the host's. */
    askHost(
      kind: FrameKind,
      id: number,
      callee: string | number,
      isAsync: boolean,
      call: number,
      value: unknown,
      firstLink?: number,
      linkCount?: number,
    ): void;
    /** Blocks. An id of zero takes the next answer to any call. Gives `Interrupted` if the running call is. */
    awaitHost(id: number): Received;
    /** Whether any answer is wanted. */
    setAwaitsHost(awaits: boolean): void;
    /** Tells the host that the script has no more use for those links, or for the answer to that host call. */
    releaseToHost(links: Uint32Array, hostCall: number): void;
    noteStream(link: number, isOpen: boolean): void;
    collectGarbage(): void;

    /** For `runCompiledScript`. The first `wrapperLength` characters do not count as columns. */
    compileForHost(source: string, filename: string, wrapperLength: number, eagerly: boolean): void;
  }
}
