// Between a script's HTTP exchanges and the Request and Response of the host.
import { HostError } from "./errors.ts";
import type { Message } from "./native.ts";

/** The host's own client decides these, and Node's refuses a request that has some of them. */
const CONNECTION_HEADERS = new Set(["connection", "content-length", "expect", "host", "keep-alive"]);
for (const name of ["te", "trailer", "transfer-encoding", "upgrade"]) CONNECTION_HEADERS.add(name);

export type RequestRecord = Message & { method: string; url: string };

export function toRequest({ method, url, headers, body }: RequestRecord, signal: AbortSignal): Request {
  if (!/^https?:/i.test(url)) throw new HostError("only http: and https: URLs can be fetched");
  const own = headers.filter(([name]) => !CONNECTION_HEADERS.has(name.toLowerCase()));
  return new Request(url, { method, headers: own, body: body ?? null, redirect: "manual", signal });
}

/**
 * The fetches of one call, which end with it. Once the bodies that the sandbox has not got add up to one largest body,
 * only the first is read on, so that they cannot fill the host together.
 */
export class Fetches {
  readonly #end = new AbortController();
  readonly #maxBytes: number;
  /** The bytes so far by ticket, in the order in which they began. */
  readonly #held = new Map<number, number>();
  #total = 0;
  #paused: (() => void)[] = [];

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  get signal(): AbortSignal {
    return this.#end.signal;
  }

  abort(): void {
    this.#end.abort();
    for (const ticket of this.#held.keys()) this.release(ticket);
  }

  async read(ticket: number, body: AsyncIterable<Uint8Array>): Promise<Uint8Array<ArrayBuffer>> {
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of body) {
      this.#end.signal.throwIfAborted();
      size += chunk.byteLength;
      if (size > this.#maxBytes)
        throw new HostError(`the response is larger than limits.valueBytes, which is ${this.#maxBytes}`);
      chunks.push(chunk);
      this.#held.set(ticket, size);
      this.#total += chunk.byteLength;
      while (this.#total > this.#maxBytes && this.#held.keys().next().value !== ticket) {
        await new Promise<void>((resume) => this.#paused.push(resume));
      }
    }
    return Buffer.concat(chunks);
  }

  /** The body has gone to the sandbox, or never will. */
  release(ticket: number): void {
    this.#total -= this.#held.get(ticket) ?? 0;
    this.#held.delete(ticket);
    for (const resume of this.#paused.splice(0)) resume();
  }
}

export async function fromResponse(
  response: Response,
  read: (body: AsyncIterable<Uint8Array>) => Promise<Uint8Array<ArrayBuffer>>,
) {
  if (typeof response?.status !== "number" || typeof response.arrayBuffer !== "function") {
    throw new TypeError("the option fetch must give a Response");
  }
  if (response.type === "error") throw new TypeError("the option fetch gave a network error");
  const { status, statusText, body } = response;
  // The body of a Response is never encoded, whatever the headers that came with it say.
  const wasEncoded = body !== null && response.headers.has("content-encoding");
  const headers = [...response.headers].filter(([name]) => !(wasEncoded && /^content-(encoding|length)$/.test(name)));
  return { status, statusText, headers, body: body === null ? undefined : await read(body) };
}
