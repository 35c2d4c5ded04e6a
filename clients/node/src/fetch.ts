// Between a script's HTTP exchanges and the Request and Response of the host.
import { setImmediate } from "node:timers/promises";
import type { Parts } from "./borrowing.ts";
import { HostError } from "./errors.ts";
import { headersOf } from "./lending.ts";
import { type Reader, readerOf, type Step } from "./shared/lent_stream.ts";

/** The host's own client decides these, and Node's refuses a request that has some of them. */
const CONNECTION_HEADERS = new Set(["connection", "content-length", "expect", "host", "keep-alive"]);
for (const name of ["te", "trailer", "transfer-encoding", "upgrade"]) CONNECTION_HEADERS.add(name);

const MOST_BYTES_AHEAD = 16 * 1024;
const MOST_CHUNKS_AHEAD = 8;

export function toRequest(parts: Parts, signal: AbortSignal): Request {
  const part = parts.list[0] ?? [];
  if (typeof part[2] !== "string" || !/^https?:/i.test(part[2]))
    throw new HostError("only http: and https: URLs can be fetched");
  const headers = parts.headers(part[3]).filter(([name]) => !CONNECTION_HEADERS.has(name.toLowerCase()));
  return parts.request(part, { headers, redirect: "manual", signal });
}

/** A short body that is there already goes whole, so that a script which never reads it holds no connection open. */
async function readAhead(reader: Reader, maxBytes: number, abort: AbortController): Promise<Uint8Array | Reader> {
  const steps: Promise<Step>[] = [];
  const chunks: Uint8Array[] = [];
  const soon = setImmediate(undefined);
  for (let room = Math.min(MOST_BYTES_AHEAD, maxBytes / 4); room >= 0 && steps.length < MOST_CHUNKS_AHEAD; ) {
    const next = reader.read();
    steps.push(next);
    const step = await Promise.race([next.catch(() => undefined), soon]);
    if (step?.done) return Buffer.concat(chunks);
    if (!(step?.value instanceof Uint8Array)) break;
    chunks.push(step.value);
    room -= step.value.length;
  }
  return {
    read: () => steps.shift() ?? reader.read(),
    async cancel(reason) {
      const cancelled = reader.cancel(reason);
      abort.abort();
      await cancelled;
    },
  };
}

export type Answer = [head: unknown[], body: Uint8Array | Reader | null];

export async function fromResponse(response: Response, maxBytes: number, abort: AbortController): Promise<Answer> {
  if (typeof response?.status !== "number" || typeof response.arrayBuffer !== "function") {
    throw new TypeError("the option fetch must give a Response");
  }
  if (response.type === "error") throw new TypeError("the option fetch gave a network error");
  const { status, statusText, body } = response;
  return [[status, statusText, headersOf(response, true)], body && (await readAhead(readerOf(body), maxBytes, abort))];
}
