// What a sandbox and its host say to each other. ipc/embedding/frame.h has the details.
import { DOMException } from "../errors/dom_exception.ts";

export enum Frame {
  Configure,
  Run,
  Load,
  Call,
  Freeze,
  HostReturn,
  HostThrow,
  HostPending,
  Result,
  Failure,
  HostCall,
  ModuleCall,
  FetchCall,
}

/** If the value could not be read, `kind` has its bits flipped. */
export type Received = [kind: Frame, id: number, name: string, text: string, value: unknown];

export type Configuration = [
  functions: string[],
  asyncFunctions: string[],
  hasModules: boolean,
  hasFetch: boolean,
  hostCalls: number,
];

export function unreadable(): DOMException {
  return new DOMException("A value from the host cannot be read: it is malformed, or too deep", "DataCloneError");
}

declare module "../native.ts" {
  interface Native {
    resolveCall(value: unknown): void;
    rejectCall(name: string, message: string, stack: string, hostCall: number, thrown: unknown): void;
    /** The size of the value's clone. Throws if it cannot cross. */
    sizeForHost(value: unknown): number;
    /** That of the running call. */
    maxValueBytes(): number;
    /** See call_scope.h. */
    currentCall(): number;
    runForCall(call: number, body: () => void): void;
    /** The call that the running code works for, unless that is over, and then zero. */
    openCall(): number;
    /** Returns the size of the value's clone. */
    askHost(kind: Frame, id: number, name: string, value: unknown, isAsync: boolean): number;
    /** Blocks. An id of zero takes the next answer to any call. */
    awaitHost(id: number): Received;
    /** Whether any answer is wanted, and which call has to wait for one, or zero. */
    setAwaitsHost(awaits: boolean, heldCall: number): void;
    /** For `runCompiledScript`. The first `wrapperLength` characters do not count as columns. */
    compileForHost(source: string, filename: string, wrapperLength: number, eagerly: boolean): void;
  }
}
