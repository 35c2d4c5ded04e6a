// The host's functions and streams that a sandbox has links to. `LinkKind` in ipc/embedding/frame.capnp has the format.
import { types } from "node:util";
import { encode, HAS_LINKS } from "./encode.ts";
import { linkKindOf } from "./linkable.ts";
import { LinkKind } from "./shared/frame.capnp.ts";
import { LentStream, type Reader, readerOf } from "./shared/lent_stream.ts";
import { newMarker, replaceIn } from "./shared/replace.ts";
import type { Parcel } from "./tape.ts";
import type { HostFunction } from "./types.ts";

type Part = [kind: LinkKind, ...fields: unknown[]];
/** By their links. A stream is locked only once all of its value is known to cross. */
type Loans = Map<number, HostFunction | { isBody: boolean; open(): Reader }>;

const LARGEST_LINK = 2 ** 30;

export class Lending {
  readonly #lent = new Map<number, HostFunction | LentStream>();
  #lastLink = 0;
  #isOver = false;

  get size(): number {
    return this.#lent.size;
  }

  get(link: number): HostFunction | LentStream | undefined {
    return this.#lent.get(link);
  }

  /** As `encode`, and lends what cannot be copied. */
  encode(value: unknown, maxBytes: number, isArguments = false): Parcel {
    try {
      return encode(value, maxBytes, isArguments);
    } catch (error) {
      if (error !== HAS_LINKS) throw error;
    }
    const marker = newMarker(Math.random);
    const parts: Part[] = [];
    const loans: Loans = new Map();
    const standInFor = (part: unknown) => {
      const kind = Object(part) === part ? linkKindOf(part as object) : undefined;
      return kind === undefined ? undefined : marker + (parts.push(this.#partOf(kind, part as object, loans)) - 1);
    };
    return this.#encodeParts(replaceIn(value, standInFor, types.isProxy), marker, parts, loans, maxBytes);
  }

  /** The answer to a `fetch`. */
  encodeResponse(head: unknown[], body: Uint8Array | Reader | null, maxBytes: number): Parcel {
    const loans: Loans = new Map();
    const field =
      body === null || body instanceof Uint8Array ? body : this.#add(loans, { isBody: true, open: () => body });
    return this.#encodeParts(undefined, "", [[LinkKind.Response, ...head, field]], loans, maxBytes);
  }

  release(link: number): void {
    const lent = this.#lent.get(link);
    this.#lent.delete(link);
    // Not at once, since the host's code that this runs may use the addon.
    if (lent instanceof LentStream) queueMicrotask(() => lent.cancel(undefined));
  }

  end(): void {
    this.#isOver = true;
    for (const link of this.#lent.keys()) this.release(link);
  }

  #encodeParts(replaced: unknown, marker: string, parts: Part[], loans: Loans, maxBytes: number): Parcel {
    let parcel: NonNullable<Parcel>;
    const links: number[] = [];
    try {
      // This throws the same as the whole would, with a path that starts where the host's value does.
      if (loans.size > 0) encode(replaced, maxBytes);
      for (const [link, loan] of loans) {
        this.#lent.set(link, typeof loan === "function" ? loan : new LentStream(loan.open(), loan.isBody));
        links.push(typeof loan === "function" ? link : -link);
      }
      parcel = encode([replaced, marker, parts], maxBytes, true) ?? [];
    } catch (error) {
      for (const link of loans.keys()) this.release(link);
      throw error === HAS_LINKS
        ? new TypeError("a function or stream cannot cross in an error, or in what toJSON gives")
        : error;
    }
    if (this.#isOver) this.end();
    parcel.loans = links;
    return parcel;
  }

  #add(loans: Loans, loan: NonNullable<ReturnType<Loans["get"]>>): number {
    do this.#lastLink = (this.#lastLink % LARGEST_LINK) + 1;
    while (this.#lent.has(this.#lastLink));
    loans.set(this.#lastLink, loan);
    return this.#lastLink;
  }

  #addStream(loans: Loans, stream: object, isBody: boolean): number {
    if ((stream as ReadableStream).locked) throw new TypeError("a stream that is locked cannot cross to a sandbox");
    return this.#add(loans, { isBody, open: () => readerOf(stream) });
  }

  #partOf(kind: LinkKind, value: object, loans: Loans): Part {
    if (kind === LinkKind.Function) return [kind, this.#add(loans, value as HostFunction)];
    if (kind === LinkKind.Stream) return [kind, this.#addStream(loans, value, false), "getReader" in value];
    const message = value as Request & Response;
    if (message.bodyUsed) throw new TypeError("a body that has been read cannot cross to a sandbox");
    const head = kind === LinkKind.Request ? [message.method, message.url] : [message.status, message.statusText];
    const { body } = message;
    return [
      kind,
      ...head,
      kind === LinkKind.Request ? [...message.headers] : headersOf(message),
      body && this.#addStream(loans, body, true),
    ];
  }
}

/** What `fetch` gives has a body that is decoded, whatever the headers that came with it say. */
export function headersOf(response: Response, isDecoded = response.url !== ""): [string, string][] {
  const headers = [...response.headers];
  const wasEncoded = isDecoded && response.body !== null && response.headers.has("content-encoding");
  return wasEncoded ? headers.filter(([name]) => !/^content-(encoding|length)$/.test(name)) : headers;
}
