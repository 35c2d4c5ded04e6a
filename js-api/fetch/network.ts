// https://fetch.spec.whatwg.org/#http-fetch. The supervisor checks each new connection, and so each redirect.
import { embedding, type HostFetch, holdCellFor } from "../embedding/embedding.ts";
import { URL } from "../url/url.ts";
import { Body, type Source } from "./body.ts";
import { decodeContent } from "./decode.ts";
import { networkError } from "./errors.ts";
import { Exchange } from "./exchange.ts";
import { exchangeWithHost } from "./host_exchange.ts";
import type { RequestState } from "./request.ts";
import { NULL_BODY_STATUSES, REDIRECT_STATUSES, type ResponseState } from "./response.ts";

const MAX_REDIRECTS = 20;
const BODY_HEADERS = ["content-encoding", "content-language", "content-location", "content-type"];
const CREDENTIAL_HEADERS = ["authorization", "cookie", "proxy-authorization"];

/** Frees the connection of a response that the script dropped unread. */
const abandoned = new FinalizationRegistry<Exchange>((exchange) => exchange.cancel(undefined));

export function isHttp({ protocol }: URL): boolean {
  return protocol === "http:" || protocol === "https:";
}

function badRedirect(why: string): Error {
  return networkError(new Error(why));
}

/** https://fetch.spec.whatwg.org/#http-redirect-fetch */
function redirect(request: RequestState, status: number, location: string): void {
  // Header bytes are read as Latin-1, and these are meant as UTF-8.
  const escaped = location.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
  const url = URL.parse(escaped, request.url.href);
  if (!url || !isHttp(url)) throw badRedirect(`a redirect leads to ${JSON.stringify(location)}, which is no HTTP URL`);
  if (url.username || url.password) throw badRedirect("a redirect leads to a URL with a user name or password");
  const { method, body, headers } = request;
  if (status !== 303 && body && body.content === undefined)
    throw badRedirect("a redirect needs the body's stream again");
  if (status === 303 ? method !== "GET" && method !== "HEAD" : status <= 302 && method === "POST") {
    request.method = "GET";
    request.body = null;
    for (const key of BODY_HEADERS) headers.delete(key);
  }
  if (url.origin !== request.url.origin) for (const key of CREDENTIAL_HEADERS) headers.delete(key);
  request.url = url;
}

function discard(exchange: Exchange | undefined, { body }: ResponseState): void {
  (exchange ?? body?.take())?.cancel(undefined);
}

/** Without an exchange, a host has served the request, and its body is decoded. */
function bodyOf(exchange: Exchange | undefined, { method }: RequestState, response: ResponseState): Body | null {
  const { status, headers, body } = response;
  if (method === "HEAD" || NULL_BODY_STATUSES.includes(status)) {
    discard(exchange, response);
    return null;
  }
  if (!exchange) return body;
  let source: Source = exchange;
  if (!exchange.isOver) {
    source = { read: () => holdCellFor(exchange.read()), cancel: (reason) => exchange.cancel(reason) };
    abandoned.register(source, exchange);
  }
  return new Body(undefined, decodeContent(source, headers.get("content-encoding")));
}

/** It changes the request as it follows redirects. */
export async function fetchOverHttp(request: RequestState): Promise<ResponseState> {
  for (let redirects = 0; ; redirects++) {
    const serve = embedding.hostFetch();
    const exchange = serve ? undefined : new Exchange(request, request.body?.content ?? request.body?.take());
    const response = await (exchange?.response ?? exchangeWithHost(serve as HostFetch, request));
    const policy = REDIRECT_STATUSES.includes(response.status) ? request.options.redirect : "manual";
    const location = response.headers.getAll("location")[0];
    if (policy === "manual" || (policy === "follow" && location === undefined)) {
      const body = bodyOf(exchange, request, response);
      return { ...response, type: "basic", url: request.url.href, redirected: redirects > 0, immutable: true, body };
    }
    discard(exchange, response);
    if (policy === "error") throw badRedirect('the server redirects, and the request has redirect: "error"');
    if (redirects === MAX_REDIRECTS) throw badRedirect(`there were more than ${MAX_REDIRECTS} redirects`);
    request.signal?.throwIfAborted();
    redirect(request, response.status, location as string);
  }
}
