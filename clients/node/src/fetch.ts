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

async function readBody(body: AsyncIterable<Uint8Array>, maxBytes: number): Promise<Uint8Array<ArrayBuffer>> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.byteLength;
    if (size > maxBytes) throw new HostError(`the response is larger than limits.valueBytes, which is ${maxBytes}`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export async function fromResponse(response: Response, maxBytes: number) {
  if (typeof response?.status !== "number" || typeof response.arrayBuffer !== "function") {
    throw new TypeError("the option fetch must give a Response");
  }
  if (response.type === "error") throw new TypeError("the option fetch gave a network error");
  const { status, statusText, body } = response;
  // The body of a Response is never encoded, whatever the headers that came with it say.
  const wasEncoded = body !== null && response.headers.has("content-encoding");
  const headers = [...response.headers].filter(([name]) => !(wasEncoded && /^content-(encoding|length)$/.test(name)));
  return { status, statusText, headers, body: body === null ? undefined : await readBody(body, maxBytes) };
}
