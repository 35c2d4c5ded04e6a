// One request and its response, served by the host of a sandbox in place of the network.

import type { ByteStream, HostBody, HostFetch, HostRequest } from "../embedding/embedding.ts";
import { encodeUtf8 } from "../encoding/utf8.ts";
import { type AbortSignal, followSignal } from "../events/abort.ts";
import { Body } from "./body.ts";
import { HeaderList } from "./headers.ts";
import type { RequestState } from "./request.ts";
import { newResponseState, type ResponseState } from "./response.ts";

function describe({ method, url, headers, body }: RequestState): HostRequest {
  const fields: string[][] = [];
  headers.forEach((_key, name, value) => {
    fields.push([name, value]);
  });
  // A redirect may need the content again.
  const upload = body && (body.content ?? (body.transfer().stream as ByteStream));
  return [
    method,
    url.href.split("#", 1)[0] as string,
    fields,
    typeof upload === "string" ? encodeUtf8(upload) : upload,
  ];
}

function toBody(body: HostBody, signal: AbortSignal | null | undefined): Body {
  if (body === null || typeof body === "string" || body instanceof Uint8Array) return new Body(body ?? "");
  const reader = body.getReader();
  const cancel = (reason: unknown) => reader.cancel(reason).catch(() => {});
  const unfollow = signal && followSignal(signal, () => void cancel(signal.reason));
  const read = async (): Promise<Uint8Array | undefined> => {
    const { done, value } = await reader.read();
    signal?.throwIfAborted();
    if (done) return void unfollow?.();
    return (value as Uint8Array).length > 0 ? new Uint8Array((value as Uint8Array).buffer) : read();
  };
  return new Body(undefined, { read, cancel });
}

export async function exchangeWithHost(serve: HostFetch, request: RequestState): Promise<ResponseState> {
  const { signal } = request;
  const aborted = Promise.withResolvers<never>();
  const unfollow = signal && followSignal(signal, () => aborted.reject(signal.reason));
  let abandon: (() => void) | undefined;
  try {
    const exchange = serve(describe(request));
    abandon = exchange[1];
    const [status, statusText, fields, body] = await Promise.race([exchange[0], aborted.promise]);
    const headers = new HeaderList();
    for (const [name, value] of fields) headers.append(name, value);
    return { ...newResponseState(status, statusText, headers), body: toBody(body, signal) };
  } finally {
    unfollow?.();
    abandon?.();
  }
}
