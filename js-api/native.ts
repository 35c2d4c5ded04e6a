// The native half of each API. The C++ beside each TypeScript file defines these functions.

import type { Fault, Format } from "../ipc/context/supervisor.capnp.ts";
import type { Stream } from "../ipc/context/vitals.capnp.ts";
import type { MessageKind, WaitResult } from "./natives.capnp.ts";

/** Starts the names of the runtime's own scripts, as `kRuntimeScheme` does in C++. */
export const RUNTIME_SCHEME = "bulkhead:";

/** A list for each of `fieldsOfNarrowing`, or undefined where the worker has what its owner has. */
export type Narrowing = (string[] | undefined)[];

export type Code =
  [found: true, path: string, source: string, packageFormat: Format] | [found: false, fault: Fault, message: string];

/** Lines and columns count from one, and are zero if unknown. */
export type Place = [file: string, line: number, column: number, sourceLine: string];

/** An object that can stand for a port, and that the serializer does not take for plain data. */
export type PlatformObject = object;
export type ModuleId = number;
export type WaitableArray = Int32Array | BigInt64Array;
type SetUrlPart = (href: string, value: string, components: Uint32Array) => string | undefined;

/** An API may add its own functions beside its code, with `declare module`. */
export interface Native {
  PlatformObject: new () => PlatformObject;

  // atomics
  wait(array: WaitableArray, index: number, value: number | bigint, timeoutMs: number): WaitResult;
  notify(array: WaitableArray, index: number, count: number): number;
  /** Returns early once the element is no longer `value`. */
  watchBriefly(array: WaitableArray, index: number, value: number | bigint): void;
  park(array: WaitableArray, index: number, ticket: number): void;
  unpark(ticket: number): boolean;
  isShareable(array: ArrayBufferView): boolean;
  createSharedBuffer(length: number): SharedArrayBuffer;

  // clone
  clone<T>(value: T, buffers?: ArrayBuffer[], ports?: PlatformObject[]): T;

  // console
  /** Only the host of a sandbox learns the `level`, which is otherwise "log" or "error". */
  print(stream: Stream, text: string | Uint8Array, level?: string): void;
  promiseDetails(value: unknown): [state: 0 | 1 | 2, result: unknown] | undefined;
  proxyDetails(value: unknown): [target: object, handler: object] | undefined;
  previewEntries(collection: object): [entries: unknown[], isKeyValue: boolean] | undefined;
  constructorName(object: object): string;
  nonIndexKeys(object: object, onlyEnumerable: boolean): PropertyKey[];
  isArrayBuffer(value: unknown): value is ArrayBuffer;
  isSharedArrayBuffer(value: unknown): value is SharedArrayBuffer;
  isNativeError(value: unknown): value is Error;
  isMap(value: unknown): value is Map<unknown, unknown>;
  isSet(value: unknown): value is Set<unknown>;
  isTypedArray(value: unknown): value is Uint8Array;

  // embedding: see call_scope.h
  currentCall(): number;
  /** Runs `body` for that call, or with zero for the current one, and reports what it throws as uncaught. */
  runForCall(call: number, body: () => void): void;

  // errors
  placeOf(error: unknown): Place;

  // lazy
  compileBundle(name: string, url: string): (module: object, require: (name: string) => unknown) => void;

  // messaging
  openChannel(first: PlatformObject, second: PlatformObject): void;
  openBroadcast(port: PlatformObject, name: string): void;
  openOwnerPort(port: PlatformObject): void;
  /** `limits` are in the order of `LIMITS`. Throws a NotAllowedError if `permissions` are wider than this context's. */
  spawnWorker(
    port: PlatformObject,
    path: string,
    url: string,
    name: string,
    format: Format,
    limits: number[] | undefined,
    permissions: Narrowing | undefined,
  ): void;
  terminateWorker(port: PlatformObject): void;
  post(
    port: PlatformObject,
    kind: MessageKind,
    value: unknown,
    buffers?: ArrayBuffer[],
    ports?: PlatformObject[],
  ): void;
  startPort(port: PlatformObject): void;
  watchPort(port: PlatformObject): void;
  setListening(port: PlatformObject, listening: boolean): void;
  closePort(port: PlatformObject): void;
  takeFirstMessage(port: PlatformObject): unknown;

  // modules
  readCode(paths: string[]): Code[];
  compileModule(source: string, url: string): ModuleId;
  requestsOf(module: ModuleId): [specifier: string, type: string | undefined][];
  /** Where the module makes that one of its requests. Both count from 1. */
  placeOfRequest(module: ModuleId, index: number): [line: number, column: number];
  setImports(module: ModuleId, imports: ModuleId[]): void;
  linkModule(module: ModuleId): void;
  evaluateModule(module: ModuleId): Promise<void> | undefined;
  forgetModule(module: ModuleId): void;
  isEvaluated(module: ModuleId): boolean;
  isGraphAsync(module: ModuleId): boolean;
  namespaceOf(module: ModuleId): Record<string, unknown>;
  stalledAwait(module: ModuleId): Place | undefined;
  createSyntheticModule(url: string, exportNames: string[]): ModuleId;
  setExport(module: ModuleId, name: string, value: unknown): void;
  compileFunction(source: string, fileName: string, parameters: string[]): (...args: unknown[]) => unknown;
  compileScript(source: string, url: string): void;
  runCompiledScript(): unknown;

  // process
  exit(code: number, error: string): never;
  noteFailureToLoad(): void;
  closeAfterTask(): void;
  setAwaiting(awaiting: boolean): void;
  monotonicNanoseconds(): bigint;

  // random
  fillRandom(array: ArrayBufferView): void;

  // timers
  startTimer(id: number, delayMs: number, repeats: boolean): void;
  cancelTimer(id: number): void;
  setBackgroundTimers(count: number): void;
  scheduleImmediate(): void;
  scheduleTicks(): void;
  enqueueMicrotask(callback: () => void): void;
  now(): number;
  timeOrigin(): number;

  // url
  parseUrl(input: string, base: string | undefined, components: Uint32Array): string | undefined;
  parseQuery(query: string): [string, string][];
  setUrlProtocol: SetUrlPart;
  setUrlUsername: SetUrlPart;
  setUrlPassword: SetUrlPart;
  setUrlHost: SetUrlPart;
  setUrlHostname: SetUrlPart;
  setUrlPort: SetUrlPart;
  setUrlPathname: SetUrlPart;
  setUrlSearch: SetUrlPart;
  setUrlHash: SetUrlPart;
}

/** The parameter of the function that bundle.ts wraps the runtime in. */
declare const bulkheadNative: Native;

export const native: Native = bulkheadNative;
