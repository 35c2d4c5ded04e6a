// The functions, streams, requests and responses in values: `LinkKind` in ipc/embedding/frame.capnp.
import { LinkKind } from "../../ipc/embedding/frame.capnp.ts";
import { newMarker, replaceIn } from "../../ipc/embedding/replace.ts";
import type { HostRequest } from "../embedding/embedding.ts";
import { native } from "../native.ts";
import { borrowFunction, borrowStream, giveBack } from "./borrowed.ts";
import { type Lendable, lend, takeBack } from "./lent.ts";
import { type HttpMessage, platform } from "./platform.ts";

type Part = [kind: LinkKind, ...fields: unknown[]];
type WithLinks = [value: unknown, marker: string, parts: Part[]];

/** Returns false if the value was not sent after all. */
export type Send = (value: unknown, firstLink?: number, linkCount?: number) => boolean | undefined;

/** A longer body is a stream, which takes a call for each chunk. */
const LONGEST_WHOLE_BODY = 64 * 1024;

const { random } = Math;

/** A request that crosses as a Request, without the cost and the rules of making one. */
export class BareRequest {
  readonly fields: HostRequest;

  constructor(fields: HostRequest) {
    this.fields = fields;
  }
}

const identities = new WeakMap<object, number>();
let lastIdentity = 0;

function kindOf(value: unknown): LinkKind | undefined {
  if (typeof value === "function") return LinkKind.Function;
  if (typeof value !== "object" || value === null) return undefined;
  if (Symbol.asyncIterator in value) return LinkKind.Stream;
  // By their tags first, so that the classes are not loaded for nothing.
  const tag = (value as { [Symbol.toStringTag]?: unknown })[Symbol.toStringTag];
  if (tag === undefined) return value instanceof BareRequest ? LinkKind.Request : undefined;
  if (tag === "Request" && value instanceof platform.Request) return LinkKind.Request;
  return tag === "Response" && value instanceof platform.Response ? LinkKind.Response : undefined;
}

const isLinked = (value: unknown) => kindOf(value) !== undefined;

class Packer {
  readonly marker = newMarker(random);
  readonly parts: Part[] = [];
  readonly lendables: Lendable[] = [];

  standInFor(value: unknown): string | undefined {
    const kind = kindOf(value);
    return kind === undefined ? undefined : this.marker + (this.parts.push(this.#partOf(kind, value as object)) - 1);
  }

  #partOf(kind: LinkKind, value: object): Part {
    if (kind === LinkKind.Function) {
      if (!identities.has(value)) identities.set(value, ++lastIdentity);
      return [kind, this.lendables.push({ value, isBody: false }) - 1, identities.get(value)];
    }
    if (kind === LinkKind.Stream) return [kind, this.#stream(value, false), "getReader" in value];
    if (value instanceof BareRequest) {
      const [method, url, headers, body] = value.fields;
      const isStream = typeof body === "object" && body !== null && "getReader" in body;
      return [kind, method, url, headers, isStream ? this.#stream(body, true) : body];
    }
    const message = value as HttpMessage;
    if (kind === LinkKind.Request)
      return [kind, message.method, message.url, [...message.headers], this.#body(message)];
    return [kind, message.status, message.statusText, [...message.headers], this.#body(message)];
  }

  #body(message: HttpMessage): unknown {
    if (message.bodyUsed) throw new TypeError("A body that has been read cannot leave a sandbox");
    const longest = Math.min(LONGEST_WHOLE_BODY, native.maxValueBytes() / 4);
    return platform.takeWholeBody(message, longest) ?? (message.body && this.#stream(message.body as object, true));
  }

  #stream(value: object, isBody: boolean): number {
    if ((value as { locked?: boolean }).locked) throw new TypeError("A stream that is locked cannot leave a sandbox");
    return this.lendables.push({ value, isBody }) - 1;
  }
}

function sendWithLinks(value: unknown, send: Send, refusal?: unknown): undefined {
  const packer = new Packer();
  const replaced = replaceIn(value, (part) => packer.standInFor(part), platform.isProxy);
  const { marker, parts, lendables } = packer;
  if (parts.length === 0 && refusal !== undefined) throw refusal;
  const first = lend(lendables);
  let isSent: boolean | undefined = false;
  try {
    isSent = send([replaced, marker, parts] satisfies WithLinks, first, lendables.length);
  } catch (error) {
    // This throws the same, with a path that starts where the script's value does.
    native.sizeForHost(replaced);
    throw error;
  } finally {
    if (isSent === false) takeBack(first, lendables.length);
  }
}

/** Most values have no links. So one is searched only if it is one itself, or an argument is, or it cannot be cloned. */
export function sendValue(value: unknown, isArguments: boolean, send: Send): undefined {
  if (isArguments ? (value as unknown[]).some(isLinked) : isLinked(value)) return sendWithLinks(value, send);
  try {
    send(value);
  } catch (error) {
    if (!(error instanceof platform.DOMException) || error.name !== "DataCloneError") throw error;
    sendWithLinks(value, send, error);
  }
}

function bodyOf(body: unknown): unknown {
  return typeof body === "number" ? borrowStream(body, true) : body;
}

function revive([kind, first, second, headers, body]: Part): unknown {
  if (kind === LinkKind.Function) return borrowFunction(first as number);
  if (kind === LinkKind.Stream) return borrowStream(first as number, second as boolean);
  if (kind === LinkKind.Request)
    return new platform.Request(second, { method: first, headers, body: bodyOf(body), duplex: "half" });
  return first === 0
    ? platform.Response.error()
    : new platform.Response(bodyOf(body), { status: first, statusText: second, headers });
}

/** Of a frame with `kHasLinks`. */
export function receiveValue(received: unknown): unknown {
  const [value, marker, parts] = received as WithLinks;
  const revived = parts.map(revive);
  const replacementOf = (part: unknown) =>
    typeof part === "string" && part.startsWith(marker) ? revived[Number(part.slice(marker.length))] : undefined;
  return replaceIn(value, replacementOf, () => false);
}

/** The same for the answer to a `fetchCall`, without the rules of making a Response. */
export function receiveResponse(received: unknown): unknown {
  const [, status, statusText, headers, body] = (received as WithLinks)[2][0] as Part;
  return [status, statusText, headers, bodyOf(body)];
}

/** The same for a value that nobody wants. */
export function discardValue(received: unknown): void {
  const links = ((received as WithLinks | undefined)?.[2] ?? []).map(([kind, link, , , body]) =>
    kind <= LinkKind.Stream ? link : body,
  );
  for (const link of links) if (typeof link === "number") giveBack(link);
}
