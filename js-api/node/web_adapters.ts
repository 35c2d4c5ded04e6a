// `fromWeb` and `toWeb`, which readable-stream leaves out: https://nodejs.org/api/webstreams.html#nodejs-streams-interoperability
import { Duplex, finished, Readable, Writable } from "readable-stream/lib/stream.js";

type Callback = (error?: unknown) => void;

interface WebReadable {
  getReader(): {
    read(): Promise<IteratorResult<unknown>>;
    cancel(reason: unknown): Promise<void>;
  };
}

interface WebWritable {
  getWriter(): {
    closed: Promise<void>;
    write(chunk: unknown): Promise<void>;
    close(): Promise<void>;
    abort(reason: unknown): Promise<void>;
  };
}

interface Controller {
  desiredSize: number;
  enqueue(chunk: unknown): void;
  close(): void;
  error(reason: unknown): void;
}

// Read from the global object, which loads them on first use.
declare const ReadableStream: new (source: object, strategy: object) => WebReadable;
declare const WritableStream: new (sink: object, strategy: object) => WebWritable;

const settle = (promise: Promise<unknown>, callback: Callback) => promise.then(() => callback(), callback);
const settleAnyway = (promise: Promise<unknown>, callback: () => void) => promise.then(callback, callback);

function readingFrom(web: WebReadable) {
  const reader = web.getReader();
  return {
    read(this: Readable) {
      reader.read().then(
        ({ done, value }) => this.push(done ? null : value),
        (error) => this.destroy(error),
      );
    },
    destroy: (error: unknown, callback: Callback) => void settleAnyway(reader.cancel(error), () => callback(error)),
  };
}

function writingTo(web: WebWritable) {
  const writer = web.getWriter();
  return {
    construct(this: Writable, callback: Callback) {
      writer.closed.catch((error) => this.destroy(error));
      callback();
    },
    write: (chunk: unknown, _encoding: string, callback: Callback) => void settle(writer.write(chunk), callback),
    final: (callback: Callback) => void settle(writer.close(), callback),
    destroy: (error: unknown, callback: Callback) => void settleAnyway(writer.abort(error), () => callback(error)),
  };
}

export function readableFromWeb(web: WebReadable, options?: object): Readable {
  return new Readable({ ...options, ...readingFrom(web) });
}

export function writableFromWeb(web: WebWritable, options?: object): Writable {
  return new Writable({ ...options, ...writingTo(web) });
}

export function duplexFromWeb(pair: { readable: WebReadable; writable: WebWritable }, options?: object): Duplex {
  const [reading, writing] = [readingFrom(pair.readable), writingTo(pair.writable)];
  const destroy = (error: unknown, callback: Callback) =>
    reading.destroy(error, () => writing.destroy(error, callback));
  return new Duplex({ ...options, ...reading, ...writing, destroy });
}

export function readableToWeb(stream: Readable, options: { strategy?: object } = {}): WebReadable {
  let cancelled = false;
  const source = {
    start(controller: Controller) {
      stream.pause().on("data", (chunk: unknown) => {
        if (cancelled) return;
        controller.enqueue(chunk instanceof Uint8Array && !stream.readableObjectMode ? new Uint8Array(chunk) : chunk);
        if (controller.desiredSize <= 0) stream.pause();
      });
      finished(stream, { writable: false }, (error) => {
        if (error) controller.error(error);
        else if (!cancelled) controller.close();
      });
    },
    pull: () => void stream.resume(),
    cancel(reason: unknown) {
      cancelled = true;
      stream.destroy(reason);
    },
  };
  const size = (chunk: Uint8Array) => (stream.readableObjectMode ? 1 : chunk.length);
  return new ReadableStream(source, options.strategy ?? { highWaterMark: stream.readableHighWaterMark, size });
}

export function writableToWeb(stream: Writable): WebWritable {
  const call = (start: (callback: Callback) => unknown) =>
    new Promise<void>((resolve, reject) => start((error) => (error ? reject(error) : resolve())));
  const sink = {
    start: (controller: Controller) =>
      finished(stream, { readable: false }, (error) => error && controller.error(error)),
    write: (chunk: unknown) => call((callback) => stream.write(chunk, callback) && callback()),
    close: () => call((callback) => stream.end(callback)),
    abort: (reason: unknown) => void stream.destroy(reason),
  };
  return new WritableStream(sink, { highWaterMark: 1 });
}

export function duplexToWeb(stream: Duplex): { readable: WebReadable; writable: WebWritable } {
  return { readable: readableToWeb(stream), writable: writableToWeb(stream) };
}
