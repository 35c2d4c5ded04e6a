// Corrections to two classes that web-streams-polyfill does not export. The build hands their prototypes in.

export const queueMicrotask: (task: () => void) => void = Promise.prototype.then.bind(Promise.resolve());

interface Pipe {
  /** Set while it waits for a chunk. */
  _resolveStep: unknown;
  /** It has no stream once the pipe is over. */
  _writer: { _ownerWritableStream: unknown };
  _write(chunk: unknown): void;
}

/** A pipe that was waiting for a chunk must not run its sink inside the source's call of `enqueue`. */
export function wrapPipe(prototype: Pipe): void {
  const write = prototype._write;
  prototype._write = function (chunk) {
    if (this._resolveStep) queueMicrotask(() => this._writer._ownerWritableStream && write.call(this, chunk));
    else write.call(this, chunk);
  };
}

interface StreamIterator {
  _ongoingPromise: Promise<unknown> | undefined;
  /** It has a chunk, and hands it over in a microtask. */
  _deliveryPending: boolean;
  _nextSteps(): Promise<unknown>;
  next(): Promise<unknown>;
}

/** An iterator whose chunk came at once has nothing in progress, so the next call need not queue behind it. */
export function wrapIterator(prototype: StreamIterator): void {
  const { next } = prototype;
  prototype.next = function () {
    if (this._ongoingPromise || this._deliveryPending) return next.call(this);
    const result = this._nextSteps();
    if (!this._deliveryPending) this._ongoingPromise = result;
    return result;
  };
}
