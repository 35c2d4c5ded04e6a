// One client of a server. Its next request is not parsed until the response to the last is sent, so
// a client that pipelines requests and reads nothing holds one response in memory.
import { reportError } from "../errors/uncaught.ts";
import { NetTimer } from "../net/sockets.bundle.ts";
import type { Socket, Server as TcpServer } from "../net/tcp.bundle.ts";
import { nodeError } from "../node/node.bundle.ts";
import { Buffer } from "../node/node_buffer.bundle.ts";
import { STATUS_CODES } from "./constants.ts";
import { beginIncoming, connectionReset, dumpIfUnread, endIncoming, type IncomingMessage } from "./incoming.ts";
import { type Head, type MessageHandler, MessageReader } from "./messages.bundle.ts";
import { attachOutgoing, closeOutgoing } from "./outgoing.ts";
import type { ServerResponse } from "./server_response.ts";
import { tap, type Wire } from "./wire.ts";

interface MessageTypes {
  Request: typeof IncomingMessage;
  Response: typeof ServerResponse;
}

/** How long the rest of a request is read and dropped, after the last response. */
const LINGER_MS = 2000;

const STATUS_OF_ERROR = new Map([
  ["ERR_HTTP_REQUEST_TIMEOUT", 408],
  ["HPE_HEADER_OVERFLOW", 431],
]);

/** Nobody would read it before the upgrade, so such a request is served as a plain one. */
function hasBody({ headers }: IncomingMessage): boolean {
  return headers["transfer-encoding"] !== undefined || Number(headers["content-length"]) > 0;
}

/** What a connection uses of its `Server`. */
interface ConfiguredServer extends TcpServer {
  readonly headersTimeout: number;
  readonly keepAliveTimeout: number;
  readonly keepAliveTimeoutBuffer: number;
  readonly maxHeaderSize: number;
  readonly maxRequestsPerSocket: number;
  readonly requestTimeout: number;
  readonly requireHostHeader: boolean;
  readonly timeout: number;
}

export class ServerConnection implements MessageHandler {
  readonly socket: Socket;
  readonly #server: ConfiguredServer;
  readonly #types: MessageTypes;
  readonly #peers: Set<ServerConnection>;
  readonly #reader: MessageReader;
  readonly #wire: Wire;
  readonly #release: () => void;
  /** For whatever the client is expected to send next. */
  readonly #deadline = new NetTimer(() => this.#onDeadline());
  readonly #onResponseSent = () => this.#finishResponse();
  /** From its head until both it and its response are over. */
  #request: IncomingMessage | undefined;
  /** Until it is sent. */
  #response: ServerResponse | undefined;
  #hasPartOfHead = false;
  #requestCount = 0;
  #isLast = false;

  constructor(server: ConfiguredServer, socket: Socket, types: MessageTypes, peers: Set<ServerConnection>) {
    this.socket = socket;
    this.#server = server;
    this.#types = types;
    this.#peers = peers.add(this);
    this.#reader = new MessageReader(true, server.maxHeaderSize, this);
    const { wire, release } = tap(socket, this, {
      end: () => this.#reader.finish(() => socket.end()),
      error: (error) => server.emit("clientError", error, socket),
      close: () => this.#onClose(),
      timeout: () => this.#onInactive(),
    });
    this.#wire = wire;
    this.#release = release;
    if (server.timeout > 0) socket.setTimeout?.(server.timeout);
    this.#deadline.set(server.headersTimeout);
  }

  get isIdle(): boolean {
    return !this.#request && !this.#hasPartOfHead;
  }

  closeAfterResponse(): void {
    this.#isLast = true;
    if (this.#response) this.#response.shouldKeepAlive = false;
  }

  feed(bytes: Uint8Array, length: number): void {
    const wasIdle = this.isIdle;
    const count = this.#requestCount;
    this.#reader.feed(bytes, length);
    if (!wasIdle || this.#requestCount !== count) return;
    this.#hasPartOfHead = true;
    this.#deadline.set(this.#server.headersTimeout);
  }

  setReading(reading: boolean): void {
    this.#wire.setReading(reading);
  }

  onHead(head: Head): void {
    const server = this.#server;
    const request = new this.#types.Request(this.socket);
    beginIncoming(request, head, this.#reader);
    this.#request = request;
    this.#hasPartOfHead = false;
    this.#deadline.set(server.requestTimeout);
    if (++this.#requestCount === server.maxRequestsPerSocket) this.#isLast = true;
    request.upgrade &&= request.method === "CONNECT" || (server.listenerCount("upgrade") > 0 && !hasBody(request));
    if (request.upgrade) return;

    const response = new this.#types.Response(request);
    response.shouldKeepAlive = head.keepAlive && !this.#isLast;
    response._keepAliveTimeout = server.keepAliveTimeout;
    attachOutgoing(response, this.socket, this.#wire, this.#onResponseSent);
    this.#response = response;
    try {
      this.#dispatch(request, response, head.version);
    } catch (error) {
      // A worker lives on, and so must this connection's state.
      reportError(error);
    }
  }

  #dispatch(request: IncomingMessage, response: ServerResponse, version: number): void {
    const server = this.#server;
    const { expect, host } = request.headers;
    if (version === 11 && host === undefined && server.requireHostHeader) {
      response.writeHead(400, { Connection: "close" }).end();
    } else if (version !== 11 || expect === undefined) {
      server.emit("request", request, response);
    } else if (/\b100-continue\b/i.test(`${expect}`)) {
      response._expectsContinue = true;
      if (server.emit("checkContinue", request, response)) return;
      response.writeContinue();
      server.emit("request", request, response);
    } else if (!server.emit("checkExpectation", request, response)) {
      response.writeHead(417).end();
    }
  }

  onBody(buffer: ArrayBuffer): void {
    const request = this.#request as IncomingMessage;
    if (!request._dumped && !request.push(Buffer.from(buffer))) this.#reader.pause();
  }

  onMessageEnd(trailers: string[]): void {
    const request = this.#request as IncomingMessage;
    this.#deadline.set(0);
    this.#reader.pause();
    endIncoming(request, trailers);
    if (request.upgrade) this.#handOver(request);
    else if (!this.#response) this.#awaitNextRequest();
  }

  onMalformed(error: Error & { code: string }): void {
    this.#reader.close();
    if (this.#server.emit("clientError", error, this.socket)) return;
    if (!this.#request || this.#response?.headersSent === false) {
      const status = STATUS_OF_ERROR.get(error.code) ?? 400;
      this.#wire.queue(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`);
      this.#wire.flush();
    }
    this.socket.destroy();
  }

  #finishResponse(): void {
    const request = this.#request;
    const response = this.#response;
    if (!request || !response) return;
    this.#response = undefined;
    dumpIfUnread(request);
    if (!response.shouldKeepAlive) this.#isLast = true;
    closeOutgoing(response);
    if (this.#isLast) this.#hangUp();
    else if (this.#request === request && request.complete) this.#awaitNextRequest();
  }

  #awaitNextRequest(): void {
    if (this.#isLast) {
      this.#hangUp();
      return;
    }
    const { keepAliveTimeout, keepAliveTimeoutBuffer } = this.#server;
    this.#request = undefined;
    this.#deadline.set(keepAliveTimeout && keepAliveTimeout + keepAliveTimeoutBuffer);
    this.#reader.resume();
  }

  /** A close with bytes unread would reset the connection, and might cost the client its response. */
  #hangUp(): void {
    this.socket.end(() => this.#request?.complete && this.socket.destroy());
    this.#deadline.set(LINGER_MS);
  }

  #handOver(request: IncomingMessage): void {
    const rest = Buffer.from(this.#reader.takeRest());
    this.#release();
    this.#forget();
    const event = request.method === "CONNECT" ? "connect" : "upgrade";
    if (!this.#server.emit(event, request, this.socket, rest)) this.socket.destroy();
  }

  #onDeadline(): void {
    if (this.socket.writableEnded || (this.isIdle && this.#requestCount > 0)) this.socket.destroy();
    else this.onMalformed(nodeError(Error, "ERR_HTTP_REQUEST_TIMEOUT", "Request timeout"));
  }

  #onInactive(): void {
    const { socket } = this;
    const listeners = [this.#request?.complete ? undefined : this.#request, this.#response, this.#server];
    if (!listeners.map((emitter) => emitter?.emit("timeout", socket)).includes(true)) socket.destroy();
  }

  #onClose(): void {
    const request = this.#request;
    const response = this.#response;
    this.#forget();
    this.#request = this.#response = undefined;
    if (response || !request?.complete) request?.destroy(connectionReset("aborted"));
    if (response) closeOutgoing(response);
  }

  #forget(): void {
    this.#reader.close();
    this.#deadline.close();
    this.#peers.delete(this);
  }
}
