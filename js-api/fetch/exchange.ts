// One request and its response: https://fetch.spec.whatwg.org/#http-network-fetch
import { followSignal } from "../events/abort.ts";
import { chunkHead, type Head, idleAllowanceMs, isIdempotent, isIdleFarewell } from "../http/messages.bundle.ts";
import { byteLengthOf, HIGH_WATER_MARK } from "../net/sockets.bundle.ts";
import type { Content, Source } from "./body.ts";
import { networkError } from "./errors.ts";
import { HeaderList } from "./headers.ts";
import { type Line, Origin, type User } from "./pool.ts";
import type { RequestState } from "./request.ts";
import { newResponseState, type ResponseState } from "./response.ts";

/** These say where a message goes or ends, or change the protocol, so they are not left to the script. */
const OWN_HEADERS = ["connection", "content-length", "expect", "host", "keep-alive", "transfer-encoding", "upgrade"];

/** `length` is undefined for a chunked body. */
function requestHead(
  { method, url, headers, options }: RequestState,
  length: number | undefined,
  closes: boolean,
): string {
  const href = url.href.split("#", 1)[0] as string;
  const target = href.slice(href.indexOf("/", url.protocol.length + 2));
  let head = `${method} ${target} HTTP/1.1\r\nhost: ${url.host}\r\nconnection: ${closes ? "close" : "keep-alive"}\r\n`;
  headers.forEach((key, name, value) => {
    if (!OWN_HEADERS.includes(key)) head += `${name}: ${value}\r\n`;
  });
  const byDefault = (key: string, value: string) => (headers.has(key) ? "" : `${key}: ${value}\r\n`);
  head += byDefault("accept", "*/*") + byDefault("user-agent", "Bulkhead");
  head += byDefault("accept-encoding", headers.has("range") ? "identity" : "gzip, deflate, br");
  if (options.cache === "no-store" || options.cache === "reload") head += byDefault("cache-control", "no-cache");
  if (options.cache === "no-cache") head += byDefault("cache-control", "max-age=0");
  if (options.referrer.startsWith("http")) head += byDefault("referer", options.referrer.split("#", 1)[0] as string);
  if (length === undefined) return `${head}transfer-encoding: chunked\r\n\r\n`;
  const statesLength = length > 0 || method === "POST" || method === "PUT" || method === "PATCH";
  return statesLength ? `${head}content-length: ${length}\r\n\r\n` : `${head}\r\n`;
}

/** It is also the source of the response's body. */
export class Exchange implements User, Source {
  readonly #head = Promise.withResolvers<ResponseState>();
  /** Without its body. */
  readonly response = this.#head.promise;
  readonly #request: RequestState;
  readonly #closes: boolean;
  readonly #unfollow: (() => void) | undefined;
  readonly #origin: Origin;
  #line: Line | undefined;
  #bytesReadBefore = 0;
  /** The request's body, and for a stream undefined again once all of it is queued. */
  #upload: Content | Source | undefined;
  #headers: HeaderList | undefined;
  readonly #chunks: Uint8Array[] = [];
  #bufferedBytes = 0;
  #wake: (() => void) | undefined;
  /** Set when nothing more will arrive. */
  #outcome: "complete" | { error: unknown } | undefined;

  constructor(request: RequestState, upload: Content | Source | undefined) {
    this.#request = request;
    this.#upload = upload;
    this.#closes = request.headers.get("connection")?.toLowerCase() === "close";
    const { signal } = request;
    this.#unfollow = signal && followSignal(signal, () => this.cancel(signal.reason));
    this.#origin = Origin.of(request.url);
    this.#origin.request(this);
  }

  get isOver(): boolean {
    return this.#outcome !== undefined;
  }

  get #stream(): Source | undefined {
    return typeof this.#upload === "object" && !ArrayBuffer.isView(this.#upload) ? this.#upload : undefined;
  }

  onLine(line: Line): void {
    this.#line = line;
    this.#bytesReadBefore = line.connection.bytesRead;
    line.reader.expectsBody = this.#request.method !== "HEAD";
    const stream = this.#stream;
    if (stream) {
      this.#sendStream(line, stream).catch((cause) => this.cancel(networkError(cause)));
      return;
    }
    const content = (this.#upload as Content | undefined) ?? "";
    line.connection.queue(requestHead(this.#request, byteLengthOf(content), this.#closes), content);
    line.connection.flush();
  }

  async #sendStream({ connection }: Line, source: Source): Promise<void> {
    const stated = this.#request.headers.get("content-length") ?? "";
    const length = /^\d{1,15}$/.test(stated) ? Number(stated) : undefined;
    const drained = () => new Promise<void>((resolve) => connection.whenDrained(resolve));
    connection.queue(requestHead(this.#request, length, this.#closes));
    await drained();
    let sent = 0;
    let sentAtLastWait = 0;
    for (let chunk = await source.read(); chunk && !this.isOver; chunk = await source.read()) {
      sent += chunk.length;
      if (length !== undefined && sent > length) break;
      if (length !== undefined) connection.queue("", chunk);
      else if (chunk.length > 0) connection.queue(chunkHead(chunk.length), chunk, "\r\n");
      // Waiting now and then also lets the loop turn, however fast both ends are.
      if (connection.flush() && sent - sentAtLastWait < HIGH_WATER_MARK) continue;
      sentAtLastWait = sent;
      await drained();
    }
    if (this.isOver) return;
    if (length === undefined) connection.queue("0\r\n\r\n");
    else if (sent !== length) throw new RangeError(`the body does not have the ${length} bytes of its Content-Length`);
    connection.flush();
    this.#upload = undefined;
  }

  /** The server may have been closing an idle connection just as the request left. */
  get #mayRepeat(): boolean {
    const { body, method } = this.#request;
    return (this.#line as Line).isReused && isIdempotent(method) && (!body || body.content !== undefined);
  }

  onHead(head: Head): void {
    if (isIdleFarewell(head) && this.#mayRepeat) {
      this.#line?.replace();
      return;
    }
    const { methodOrStatus, target, fields } = head;
    const status = methodOrStatus as number;
    if (status === 101 || status < 100) {
      this.cancel(networkError(new Error(`the server sent status ${status}`)));
      return;
    }
    if (status < 200) return;
    this.#headers = new HeaderList();
    for (let i = 0; i < fields.length; i += 2) this.#headers.append(fields[i] as string, fields[i + 1] as string);
    this.#head.resolve(newResponseState(status, target, this.#headers));
  }

  onBody(buffer: ArrayBuffer): void {
    this.#chunks.push(new Uint8Array(buffer));
    this.#bufferedBytes += buffer.byteLength;
    if (this.#bufferedBytes >= HIGH_WATER_MARK) this.#line?.reader.pause();
    this.#wake?.();
  }

  onMessageEnd(_trailers: string[], keepAlive: boolean): void {
    if (!this.#headers) return;
    const line = this.#line as Line;
    const isReusable = keepAlive && !this.#closes && !this.#stream && line.connection.flush();
    this.#end("complete");
    if (isReusable) line.giveBack(idleAllowanceMs(this.#headers.get("keep-alive")));
    else line.close();
  }

  onLost(cause: Error): void {
    const line = this.#line as Line;
    if (line.connection.bytesRead === this.#bytesReadBefore && this.#mayRepeat) line.replace();
    else this.#end({ error: networkError(cause, this.#headers ? "terminated" : undefined) });
  }

  async read(): Promise<Uint8Array | undefined> {
    while (this.#chunks.length === 0 && !this.#outcome) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        this.#line?.reader.resume();
      });
    }
    const chunk = this.#chunks.shift();
    if (!chunk && typeof this.#outcome === "object") throw this.#outcome.error;
    this.#bufferedBytes -= chunk?.length ?? 0;
    return chunk;
  }

  cancel(reason: unknown): void {
    if (this.isOver) return;
    const line = this.#line;
    this.#origin.withdraw(this);
    this.#chunks.length = 0;
    this.#end({ error: reason });
    line?.close();
  }

  #end(outcome: "complete" | { error: unknown }): void {
    const error = outcome === "complete" ? undefined : outcome.error;
    this.#outcome = outcome;
    this.#line = undefined;
    this.#unfollow?.();
    this.#stream?.cancel(error);
    if (!this.#headers) this.#head.reject(error);
    this.#wake?.();
  }
}
