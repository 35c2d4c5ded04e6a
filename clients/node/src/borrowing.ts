// A script's functions, streams, requests and responses, as its host has them. The script chose all that describes them.
import { decode } from "./decode.ts";
import { type Handle, native } from "./native.ts";
import { FrameKind, LinkKind } from "./shared/frame.capnp.ts";
import { sourceOf } from "./shared/lent_stream.ts";
import { replaceIn } from "./shared/replace.ts";
import type { Parcel } from "./tape.ts";
import type { Callback } from "./types.ts";

type Link = Handle<"link">;

/** Makes a call. It holds the sandbox, which thus lives as long as its functions and streams do. */
export type CallLink = (link: Link, kind: FrameKind, args?: unknown[]) => Promise<unknown>;

const DONE = { done: true, value: undefined } as const;

class ScriptStream implements AsyncIterableIterator<unknown> {
  #link: Link | undefined;
  readonly #call: CallLink;
  /** The sandbox gives one chunk at a time. */
  #previous: Promise<unknown> = Promise.resolve();

  constructor(link: Link, call: CallLink) {
    this.#link = link;
    this.#call = call;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<IteratorResult<unknown>> {
    const step = this.#previous.then(() => this.#pull());
    this.#previous = step.then(ignore, ignore);
    return step;
  }

  async return(): Promise<IteratorResult<unknown>> {
    const cancelled = this.#link && this.#call(this.#link, FrameKind.Cancel).catch(ignore);
    this.#drop();
    await cancelled;
    return DONE;
  }

  async #pull(): Promise<IteratorResult<unknown>> {
    let step: IteratorResult<unknown> = DONE;
    try {
      const chunk = this.#link && (await this.#call(this.#link, FrameKind.Pull));
      if (Array.isArray(chunk) && chunk.length > 0) step = { done: false, value: chunk[0] };
    } finally {
      if (step.done) this.#drop();
    }
    return step;
  }

  #drop(): void {
    if (this.#link) native.dropLink(this.#link);
    this.#link = undefined;
  }
}

function ignore(): void {}

function malformed(): never {
  throw new TypeError("its functions and streams are malformed");
}

const text = (value: unknown) => (typeof value === "string" ? value : malformed());

/** The links of one value. */
export class Parts {
  readonly value: unknown;
  readonly marker: string;
  readonly list: unknown[][];
  readonly #links: (Link | undefined)[];
  readonly #call: CallLink;

  constructor(parcel: NonNullable<Parcel>, call: CallLink) {
    const whole = decode(parcel);
    this.#links = parcel.links ?? [];
    this.#call = call;
    if (!Array.isArray(whole) || !Array.isArray(whole[2])) malformed();
    this.value = whole[0];
    this.marker = text(whole[1]);
    this.list = [];
    // The first hole ends this, in an array of any length.
    for (const part of whole[2]) this.list.push(Array.isArray(part) ? part : malformed());
  }

  take(index: unknown): Link {
    const link = typeof index === "number" ? this.#links[index] : undefined;
    if (link === undefined) malformed();
    this.#links[index as number] = undefined;
    return link;
  }

  stream(index: unknown, isReadable: boolean): AsyncIterable<unknown> {
    const chunks = new ScriptStream(this.take(index), this.#call);
    return isReadable ? new ReadableStream(sourceOf(chunks), { highWaterMark: 0 }) : chunks;
  }

  headers(list: unknown): [string, string][] {
    const headers: [string, string][] = [];
    for (const header of Array.isArray(list) ? list : malformed()) headers.push([text(header?.[0]), text(header?.[1])]);
    return headers;
  }

  body(field: unknown): ReadableStream | Uint8Array | string | null {
    if (typeof field === "number") return this.stream(field, true) as ReadableStream;
    return field === null || field instanceof Uint8Array ? field : text(field);
  }

  request([, method, url, , body]: unknown[], init: RequestInit): Request {
    return new Request(text(url), {
      method: text(method),
      body: this.body(body),
      duplex: "half",
      ...init,
    } as RequestInit);
  }
}

export class Borrowing {
  /** By the sandbox's number for each function, so that one which comes twice is the same, as `off(listener)` needs. */
  #callbacks: Map<unknown, WeakRef<Callback>> | undefined;
  #forgotten: FinalizationRegistry<unknown> | undefined;

  /** As `decode`, for a parcel that has links. */
  decode(parcel: NonNullable<Parcel>, call: CallLink): unknown {
    const parts = new Parts(parcel, call);
    const { marker } = parts;
    const revived = parts.list.map((part) => this.#revive(part, parts, call));
    const replacementOf = (part: unknown) =>
      typeof part === "string" && part.startsWith(marker) ? revived[Number(part.slice(marker.length))] : undefined;
    return replaceIn(parts.value, replacementOf, () => false);
  }

  #revive(part: unknown[], parts: Parts, call: CallLink): unknown {
    const [kind, first, second, headers, body] = part;
    if (kind === LinkKind.Function) return this.#callback(parts.take(first), second, call);
    if (kind === LinkKind.Stream) return parts.stream(first, second === true);
    if (kind === LinkKind.Request) return parts.request(part, { headers: parts.headers(headers) });
    if (typeof first !== "number") malformed();
    if (first === 0) return Response.error();
    return new Response(parts.body(body) as null, {
      status: first,
      statusText: text(second),
      headers: parts.headers(headers),
    });
  }

  #callback(link: Link, identity: unknown, call: CallLink): Callback {
    if (typeof identity !== "number") malformed();
    this.#callbacks ??= new Map();
    const callbacks = this.#callbacks;
    const known = callbacks.get(identity)?.deref();
    if (known) {
      native.dropLink(link);
      return known;
    }
    const callback = (...args: unknown[]) => call(link, FrameKind.Invoke, args);
    callbacks.set(identity, new WeakRef(callback));
    this.#forgotten ??= registryFor(callbacks);
    this.#forgotten.register(callback, identity);
    return callback;
  }
}

/** Apart, so that it holds nothing but the table. */
function registryFor(callbacks: Map<unknown, WeakRef<Callback>>): FinalizationRegistry<unknown> {
  return new FinalizationRegistry((identity) => callbacks.get(identity)?.deref() || callbacks.delete(identity));
}
