// A `ClientRequest`'s time on a socket.
import type { Socket } from "../net/tcp.bundle.ts";
import { Buffer } from "../node/node_buffer.bundle.ts";
import type { Agent } from "./agent.ts";
import { beginIncoming, connectionReset, endIncoming, IncomingMessage } from "./incoming.ts";
import {
  type Head,
  idleAllowanceMs,
  isIdempotent,
  isIdleFarewell,
  type MessageHandler,
  MessageReader,
} from "./messages.bundle.ts";
import { attachOutgoing, closeOutgoing, detachOutgoing, type OutgoingMessage } from "./outgoing.ts";
import { CopyingOutlet, tap, type Wire } from "./wire.ts";

/** What an exchange uses of a `ClientRequest`. */
interface ExchangedRequest extends OutgoingMessage {
  readonly agent: Agent | undefined;
  readonly maxHeaderSize: number;
  readonly method: string;
  readonly reusedSocket: boolean;
  res: IncomingMessage | null;
}

export class ClientExchange implements MessageHandler {
  readonly #request: ExchangedRequest;
  readonly #socket: Socket;
  readonly #reader: MessageReader;
  readonly #wire: Wire;
  readonly #release: () => void;
  readonly #findNewSocket: () => void;
  /** Only for a request that may be sent again. */
  readonly #copying: CopyingOutlet | undefined;
  /** The final one. */
  #response: IncomingMessage | undefined;
  #hasHeard = false;
  #hadError = false;
  #peerEnded = false;

  constructor(request: ExchangedRequest, socket: Socket, findNewSocket: () => void) {
    this.#findNewSocket = findNewSocket;
    this.#request = request;
    this.#socket = socket;
    this.#reader = new MessageReader(false, request.maxHeaderSize, this);
    this.#reader.expectsBody = request.method !== "HEAD" && request.method !== "CONNECT";
    const { wire, release } = tap(socket, this, {
      end: () => {
        if (!this.#hasHeard && this.#tryAgain()) return;
        this.#peerEnded = true;
        this.#reader.finish(() => this.#onLost());
      },
      error: (error) => (error.syscall && !this.#hasHeard && this.#tryAgain()) || this.#fail(error),
      // After an end, bytes may still wait for the response's reader.
      close: () => (this.#peerEnded && !request.destroyed) || this.#onLost(),
      timeout: () => {
        request.emit("timeout");
        this.#response?.emit("timeout");
      },
    });
    this.#wire = wire;
    this.#release = release;
    if (request.reusedSocket && isIdempotent(request.method)) this.#copying = new CopyingOutlet(wire);
    attachOutgoing(request, socket, this.#copying ?? wire, () => this.#response?.complete && this.#giveSocketBack());
  }

  feed(bytes: Uint8Array, length: number): void {
    this.#hasHeard = true;
    this.#reader.feed(bytes, length);
  }

  setReading(reading: boolean): void {
    this.#wire.setReading(reading);
  }

  onHead(head: Head): void {
    if (isIdleFarewell(head) && this.#tryAgain()) return;
    const request = this.#request;
    const status = head.methodOrStatus as number;
    const response = new IncomingMessage(this.#socket);
    beginIncoming(response, head, this.#reader);
    response.req = request;
    response.upgrade = status === 101 || request.method === "CONNECT";
    if (status < 200 && status !== 101) {
      if (status === 100) request.emit("continue");
      const { statusCode, statusMessage, httpVersion, httpVersionMajor, httpVersionMinor, headers, rawHeaders } =
        response;
      const version = { httpVersion, httpVersionMajor, httpVersionMinor };
      request.emit("information", { statusCode, statusMessage, ...version, headers, rawHeaders });
      return;
    }
    this.#response = request.res = response;
    if (!response.upgrade && !request.emit("response", response)) response._dump();
  }

  onBody(buffer: ArrayBuffer): void {
    const response = this.#response as IncomingMessage;
    if (!response._dumped && !response.push(Buffer.from(buffer))) this.#reader.pause();
  }

  onMessageEnd(trailers: string[], keepAlive: boolean): void {
    const request = this.#request;
    const response = this.#response;
    if (!response) return;
    const rest = this.#reader.takeRest();
    this.#reader.close();
    if (request.destroyed) return;
    endIncoming(response, trailers);
    if (response.upgrade) {
      this.#handOver(response, Buffer.from(rest));
      return;
    }
    if (!keepAlive || rest.length > 0 || !request.agent) request.shouldKeepAlive = false;
    if (request.writableFinished || !request.shouldKeepAlive) this.#giveSocketBack();
  }

  onMalformed(error: Error & { code: string }): void {
    if (error.code !== "HPE_INVALID_EOF_STATE") this.#fail(error);
    this.#onLost();
  }

  /** The server may have been closing an idle connection just as the request left. */
  #tryAgain(): boolean {
    const request = this.#request;
    const copy = this.#copying?.copy;
    if (!copy || request.destroyed) return false;
    const { timeout } = this.#socket;
    this.#release();
    this.#reader.close();
    this.#socket.destroy();
    detachOutgoing(request, copy);
    if (timeout) request.setTimeout(timeout);
    this.#findNewSocket();
    return true;
  }

  #giveSocketBack(): void {
    const request = this.#request;
    const response = this.#response as IncomingMessage;
    if (request.destroyed) return;
    // From here on, destroying the request must leave the socket alone.
    request.destroyed = true;
    this.#release();
    if (!request.shouldKeepAlive || this.#peerEnded) this.#socket.destroy();
    else this.#socket.emit("free", idleAllowanceMs(response.headers["keep-alive"] as string | undefined));
    if (response.readableEnded || response.destroyed) closeOutgoing(request);
    else response.once("end", () => closeOutgoing(request)).once("close", () => closeOutgoing(request));
  }

  #handOver(response: IncomingMessage, rest: Uint8Array): void {
    const request = this.#request;
    const socket = this.#socket;
    this.#release();
    socket.emit("agentRemove");
    socket.setTimeout?.(0);
    if (!request.emit(request.method === "CONNECT" ? "connect" : "upgrade", response, socket, rest)) socket.destroy();
    closeOutgoing(request);
  }

  #fail(error: Error): void {
    if (this.#hadError) return;
    this.#hadError = true;
    this.#request.emit("error", error);
  }

  #onLost(): void {
    const response = this.#response;
    // The socket has gone back, or to another protocol.
    if (response?.complete && this.#request.destroyed && !this.#socket.destroyed) return;
    this.#reader.close();
    this.#socket.destroy();
    if (!response) this.#fail(connectionReset("socket hang up"));
    else if (!response.complete) response.destroy(connectionReset("aborted"));
    closeOutgoing(this.#request);
  }
}
