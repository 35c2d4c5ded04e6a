// The types of the npm packages that come without any.

declare module "events" {
  type Name = string | symbol;
  // biome-ignore lint/suspicious/noExplicitAny: each event has its own arguments
  type Listener = (...args: any[]) => unknown;

  export class EventEmitter {
    static defaultMaxListeners: number;
    on(name: Name, listener: Listener): this;
    once(name: Name, listener: Listener): this;
    off(name: Name, listener: Listener): this;
    addListener(name: Name, listener: Listener): this;
    prependListener(name: Name, listener: Listener): this;
    prependOnceListener(name: Name, listener: Listener): this;
    removeListener(name: Name, listener: Listener): this;
    removeAllListeners(name?: Name): this;
    emit(name: Name, ...args: unknown[]): boolean;
    listeners(name: Name): Listener[];
    listenerCount(name: Name): number;
    eventNames(): Name[];
    getMaxListeners(): number;
    setMaxListeners(count: number): this;
  }
}

declare module "readable-stream/lib/stream.js" {
  import { EventEmitter } from "events";

  // biome-ignore lint/suspicious/noExplicitAny: bytes, text or objects, as each stream has it
  type Chunk = any;
  type Callback = (error?: Error | null) => void;

  export class Stream extends EventEmitter {
    constructor(options?: object);
    pipe<T>(destination: T, options?: { end?: boolean }): T;
  }

  class Destroyable extends Stream {
    destroyed: boolean;
    get closed(): boolean;
    get errored(): Error | null;
    destroy(error?: unknown): this;
    _construct(callback: Callback): void;
    _destroy(error: Error | null, callback: Callback): void;
  }

  export class Readable extends Destroyable {
    static from(source: Iterable<unknown> | AsyncIterable<unknown>, options?: object): Readable;
    readable: boolean;
    readonly readableEnded: boolean;
    readonly readableFlowing: boolean | null;
    readonly readableHighWaterMark: number;
    readonly readableLength: number;
    readonly readableObjectMode: boolean;
    read(size?: number): Chunk;
    push(chunk: Chunk, encoding?: string): boolean;
    unshift(chunk: Chunk, encoding?: string): void;
    pause(): this;
    resume(): this;
    isPaused(): boolean;
    setEncoding(encoding: string): this;
    unpipe(destination?: unknown): this;
    _read(size: number): void;
    [Symbol.asyncIterator](): AsyncIterableIterator<Chunk>;
  }

  interface Writing {
    writable: boolean;
    readonly writableCorked: number;
    readonly writableEnded: boolean;
    readonly writableFinished: boolean;
    readonly writableHighWaterMark: number;
    readonly writableLength: number;
    readonly writableNeedDrain: boolean;
    readonly writableObjectMode: boolean;
    write(chunk: Chunk, encoding?: string | Callback, callback?: Callback): boolean;
    end(chunk?: Chunk, encoding?: string | Callback, callback?: Callback): this;
    cork(): void;
    uncork(): void;
    _write(chunk: Chunk, encoding: string, callback: Callback): void;
    _writev?(chunks: { chunk: Chunk; encoding: string }[], callback: Callback): void;
    _final(callback: Callback): void;
  }

  export interface Writable extends Writing {}
  export class Writable extends Destroyable {}
  export interface Duplex extends Writing {}
  export class Duplex extends Readable {
    allowHalfOpen: boolean;
  }
  export class Transform extends Duplex {}
  export class PassThrough extends Transform {}

  export function finished(stream: unknown, options: object | Callback, callback?: Callback): () => void;
  export function pipeline(...streamsAndCallback: unknown[]): unknown;
  export function addAbortSignal<T>(signal: unknown, stream: T): T;
  export function setDefaultHighWaterMark(objectMode: boolean, value: number): void;
  export const promises: {
    finished(stream: unknown, options?: object): Promise<void>;
    pipeline(...streams: unknown[]): Promise<void>;
  };
}
