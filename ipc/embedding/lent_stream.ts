// A stream that the other end of a call channel reads. The build copies this file into the Node.js client.

export type Step = { done?: boolean | undefined; value?: unknown };
/** Empty at the end. */
export type Chunk = [chunk?: unknown];

export interface Reader {
  read(): Promise<Step>;
  cancel(reason: unknown): unknown;
}

const LONGEST_BODY_CHUNK = 256 * 1024;

/** Of a ReadableStream or any other async iterable. */
export function readerOf(stream: object): Reader {
  if ("getReader" in stream) return (stream as { getReader(): Reader }).getReader();
  const iterator = (stream as AsyncIterable<unknown>)[Symbol.asyncIterator]();
  return { read: async () => iterator.next(), cancel: () => iterator.return?.() };
}

export class LentStream {
  readonly #reader: Reader;
  readonly #isBody: boolean;
  #rest: Uint8Array | undefined;
  /** Set while a chunk is awaited. */
  #endPull: ((chunk: Chunk) => void) | undefined;

  /** A body is a stream of bytes, whose chunks may be cut anywhere. */
  constructor(reader: Reader, isBody: boolean) {
    this.#reader = reader;
    this.#isBody = isBody;
  }

  pull(maxValueBytes: number): Chunk | Promise<Chunk> {
    if (this.#rest) return this.#cut(this.#rest, maxValueBytes);
    return new Promise((resolve, reject) => {
      this.#endPull = resolve;
      const toChunk = ({ done, value }: Step): Chunk => {
        this.#endPull = undefined;
        if (done) return [];
        return this.#isBody ? this.#cut(value, maxValueBytes) : [value];
      };
      this.#reader.read().then(toChunk).then(resolve, reject);
    });
  }

  /** A generator that is in an `await` hears of this only later, and the other end is not to wait for that. */
  cancel(reason: unknown): Promise<void> | undefined {
    const endPull = this.#endPull;
    endPull?.([]);
    const cancelled = (async () => void (await this.#reader.cancel(reason)))().catch(() => {});
    return endPull ? undefined : cancelled;
  }

  #cut(bytes: unknown, maxValueBytes: number): Chunk {
    if (!(bytes instanceof Uint8Array)) throw new TypeError("A body's stream may only give Uint8Arrays");
    const longest = Math.min(LONGEST_BODY_CHUNK, Math.ceil(maxValueBytes / 2));
    this.#rest = bytes.length > longest ? bytes.subarray(longest) : undefined;
    return [this.#rest ? bytes.subarray(0, longest) : bytes];
  }
}

interface Controller {
  close(): void;
  enqueue(chunk: unknown): void;
}

/** For a ReadableStream at the other end. With no high-water mark, that asks for a chunk only when one is read. */
export function sourceOf(chunks: AsyncIterator<unknown>) {
  let isCancelled = false;
  return {
    async pull(controller: Controller) {
      const { done, value } = await chunks.next();
      if (isCancelled) return;
      if (done) controller.close();
      else controller.enqueue(value);
    },
    async cancel() {
      isCancelled = true;
      await chunks.return?.();
    },
  };
}
