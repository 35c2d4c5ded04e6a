// What a sandbox and its host say to each other. ipc/embedding/frame.capnp has the details.

import type { FrameKind } from "../../ipc/embedding/frame.capnp.ts";
import { DOMException } from "../errors/dom_exception.ts";

/** If the value could not be read, `kind` has its bits flipped. */
export type Received = [kind: FrameKind, id: number, name: string, text: string, value: unknown];

export type Configuration = [
  functions: string[],
  asyncFunctions: string[],
  hasModules: boolean,
  hasFetch: boolean,
  hostCalls: number,
];

export type Failure = [name: string, message: string, stack: string, hostCall: number, thrown: unknown];

export function unreadable(): DOMException {
  return new DOMException("A value from the host cannot be read: it is malformed, or too deep", "DataCloneError");
}

declare module "../native.ts" {
  interface Native {
    resolveCall(value: unknown): void;
    rejectCall(...failure: Failure): void;
    /** The running call fails with it only if it stalls. */
    noteLeftoverError(...failure: Failure): void;
    answeredCalls(): number;
    /** The size of the value's clone. Throws if it cannot cross. */
    sizeForHost(value: unknown): number;
    /** That of the running call. */
    maxValueBytes(): number;
    /** The call that the running code works for, unless that is over, and then zero. */
    openCall(): number;
    /** Returns the size of the value's clone. */
    askHost(kind: FrameKind, id: number, name: string, value: unknown, isAsync: boolean): number;
    /** Blocks. An id of zero takes the next answer to any call. */
    awaitHost(id: number): Received;
    /** Whether any answer is wanted, and which call has to wait for one, or zero. */
    setAwaitsHost(awaits: boolean, heldCall: number): void;
    /** For `runCompiledScript`. The first `wrapperLength` characters do not count as columns. */
    compileForHost(source: string, filename: string, wrapperLength: number, eagerly: boolean): void;
  }
}
