// https://fetch.spec.whatwg.org/#fetch-method
import { holdCellFor } from "../embedding/embedding.ts";
import type { AbortSignal } from "../events/abort.ts";
import { INTERNAL } from "../webidl.ts";
import { Body, type Content, type Source } from "./body.ts";
import { checkIntegrity } from "./integrity.ts";
import { fetchLocally } from "./local.ts";
import { fetchOverHttp, isHttp } from "./network.ts";
import { requestStateOf, toRequestState } from "./request.ts";
import { Response, responseStateOf } from "./response.ts";

export { FormData } from "./form_data.ts";
export { Headers } from "./headers.ts";
export { extractMimeType } from "./mime.ts";
export { Request } from "./request.ts";
export { readWasmResponse } from "./wasm.ts";
export { fetchLocally, isHttp, Response, toRequestState };

/** An abort also fails a body that has arrived whole. */
function abortable(source: Source, signal: AbortSignal): Body {
  const read = () => (signal.aborted ? Promise.reject(signal.reason) : source.read());
  return new Body(undefined, { read, cancel: (reason) => source.cancel(reason) });
}

export async function fetch(input: unknown, init: unknown): Promise<Response> {
  const request = toRequestState(input, init);
  const { signal, options } = request;
  if (signal?.aborted) request.body?.take().cancel(signal.reason);
  signal?.throwIfAborted();
  const response = await (isHttp(request.url) ? holdCellFor(fetchOverHttp(request)) : fetchLocally(request));
  if (options.integrity) await checkIntegrity(response, options.integrity);
  signal?.throwIfAborted();
  if (signal && response.body) response.body = abortable(response.body.take(), signal);
  return new Response(INTERNAL, response);
}

/** Uses up the body of a Request or a Response, if it is there whole and is no longer than that. */
export function takeContent(message: object, longest: number): Content | undefined {
  const body = (responseStateOf(message) ?? requestStateOf(message))?.body;
  if (body?.content === undefined || body.content.length > longest) return undefined;
  body.take();
  return body.content;
}
