// https://nodejs.org/api/http.html#class-httpclientrequest

import { embedding, holdCell } from "../embedding/embedding.ts";
import { type AbortSignal, followSignal } from "../events/abort.ts";
import { loadBundle } from "../lazy/lazy.ts";
import { isIPv6 } from "../net/node_net.bundle.ts";
import { type ConnectOptions, connect, connectionOf, type Socket } from "../net/tcp.bundle.ts";
import { abortError, nodeError, validateString } from "../node/node.bundle.ts";
import { Buffer } from "../node/node_buffer.bundle.ts";
import { nextTick } from "../timers/timers.ts";
import { URL } from "../url/url.ts";
import { Agent, type OnSocket, obtainSocket } from "./agent.ts";
import { ClientExchange } from "./client_exchange.ts";
import { type Fields, validateHeaderName } from "./fields.ts";
import { connectionReset, type IncomingMessage, MAX_HEADER_SIZE } from "./incoming.ts";
import { closeOutgoing, OutgoingMessage } from "./outgoing.ts";

export interface RequestOptions extends ConnectOptions {
  agent?: Agent | false | null;
  _defaultAgent?: Agent;
  auth?: string;
  createConnection?: (options: ConnectOptions, callback: OnSocket) => Socket | undefined;
  defaultPort?: number;
  headers?: Fields;
  hostname?: string;
  maxHeaderSize?: number;
  method?: string;
  protocol?: string;
  setHost?: boolean;
  signal?: AbortSignal;
  socketPath?: string;
}

const USUALLY_BODILESS = ["GET", "HEAD", "DELETE", "OPTIONS", "TRACE", "CONNECT"];

/** What scripts see as `http.globalAgent`. */
export const defaults = { globalAgent: new Agent({ keepAlive: true, timeout: 5000 }) };

function optionsOfUrl({ protocol, hostname, port, pathname, search, username, password }: URL): RequestOptions {
  const auth = username || password ? decodeURIComponent(`${username}:${password}`) : undefined;
  return { protocol, hostname: hostname.replace(/^\[(.*)\]$/, "$1"), port, path: pathname + search, auth };
}

/** The arguments are a URL, options or both, and then a callback. */
export function toRequestOptions(args: unknown[]): [RequestOptions, callback: (() => void) | undefined] {
  const options: RequestOptions = {};
  for (const argument of args) {
    if (typeof argument === "function") return [options, argument as () => void];
    const given = typeof argument === "string" ? new URL(argument) : argument;
    Object.assign(options, given instanceof URL ? optionsOfUrl(given) : given);
  }
  return [options, undefined];
}

function requestLine(method: string, path: string): string {
  validateHeaderName(method, "Method");
  if (!/[^\x21-\xff]/.test(path)) return `${method} ${path} HTTP/1.1\r\n`;
  throw nodeError(TypeError, "ERR_UNESCAPED_CHARACTERS", "Request path contains unescaped characters");
}

function agentOf({ agent, createConnection }: RequestOptions, byDefault: Agent): Agent | undefined {
  if (agent === false) return new (byDefault.constructor as typeof Agent)();
  return agent ?? (createConnection ? undefined : byDefault);
}

export class ClientRequest extends OutgoingMessage {
  readonly agent: Agent | undefined;
  readonly maxHeaderSize: number;
  method: string;
  path: string;
  host: string;
  protocol: string;
  res: IncomingMessage | null = null;
  aborted = false;
  reusedSocket = false;
  /** By this, `pipeline` knows that giving up on the response must close its socket. */
  readonly upgradeOrConnect = false;
  readonly #socketOptions: RequestOptions;

  constructor(...args: unknown[]) {
    super();
    const [options, callback] = toRequestOptions(args);
    const defaultAgent = options._defaultAgent ?? defaults.globalAgent;
    this.agent = agentOf(options, defaultAgent);
    this.protocol = options.protocol || defaultAgent.protocol;
    const expected = this.agent?.protocol ?? defaultAgent.protocol;
    if (this.protocol !== expected) {
      const message = `Protocol "${this.protocol}" not supported. Expected "${expected}"`;
      throw nodeError(TypeError, "ERR_INVALID_PROTOCOL", message);
    }
    this.host = options.hostname || options.host || "localhost";
    validateString(this.host, "options.host");
    validateString(options.method ?? "", "options.method");
    this.method = (options.method || "GET").toUpperCase();
    this.path = `${options.path || "/"}`;
    requestLine(this.method, this.path);
    this.maxHeaderSize = options.maxHeaderSize ?? MAX_HEADER_SIZE;
    this.shouldKeepAlive = !!this.agent && (this.agent.keepAlive || Number.isFinite(this.agent.maxSockets));

    const defaultPort = options.defaultPort || this.agent?.defaultPort || defaultAgent.defaultPort;
    const port = options.port || defaultPort;
    this.#setFirstHeaders(options, Number(port) === defaultPort ? "" : `:${port}`);
    if (callback) this.once("response", callback);
    if (options.timeout !== undefined) this.setTimeout(options.timeout);
    this.#socketOptions = { ...options, host: this.host, port, path: options.socketPath, signal: undefined };
    this.#findSocket();
    if (embedding.currentCall() !== 0) this.once("close", holdCell());
    if (options.signal) this.#follow(options.signal);
    if (this.hasHeader("expect")) this.flushHeaders();
  }

  #setFirstHeaders({ headers, setHost = true, auth }: RequestOptions, portSuffix: string): void {
    if (headers) this.setFields(headers);
    if (setHost && !this.hasHeader("host")) {
      this.setHeader("Host", (isIPv6(this.host) ? `[${this.host}]` : this.host) + portSuffix);
    }
    if (auth && !this.hasHeader("authorization")) {
      this.setHeader("Authorization", `Basic ${Buffer.from(auth).toString("base64")}`);
    }
  }

  #findSocket(): void {
    const options = this.#socketOptions;
    const hostFetch = embedding.hostFetch();
    if (hostFetch && !options.path && !options.createConnection) {
      const { connectToFetch } = loadBundle<typeof import("./fetch_bridge.bundle.ts")>("fetch_bridge");
      this.shouldKeepAlive = false;
      this.onSocket(connectToFetch(hostFetch, this.protocol, this.host, Number(options.port)) as unknown as Socket);
      return;
    }
    if (this.agent) {
      this.agent.addRequest(this, options);
      return;
    }
    const create = options.createConnection ?? ((given) => connect(given));
    obtainSocket(
      (created) => create(options, created),
      (error, socket) => this.onSocket(socket, error),
    );
  }

  /** In place of a used one that has failed it. No caller is there to catch what the agent throws. */
  #findNewSocket(): void {
    try {
      this.#findSocket();
    } catch (error) {
      this.destroy(error as Error);
    }
  }

  #follow(signal: AbortSignal): void {
    const abort = () => this.destroy(abortError(signal));
    const unfollow = followSignal(signal, abort);
    if (unfollow) this.once("close", unfollow);
    else abort();
  }

  override _implicitHeader(): void {
    const method = `${this.method}`;
    this.settleHead(requestLine(method, `${this.path}`), "", {
      hasBody: true,
      canChunk: method !== "CONNECT",
      statesZero: !USUALLY_BODILESS.includes(method),
      keepAliveLines: "",
    });
  }

  /** The agent calls this. */
  onSocket(socket: Socket | undefined, error: Error | null = null): void {
    nextTick(() => {
      if (!socket) {
        this.destroy(error ?? undefined);
      } else if (this.destroyed) {
        socket.destroy();
      } else if (this.reusedSocket && connectionOf(socket)?.checkQuiet() === false) {
        socket.destroy();
        this.#findNewSocket();
      } else {
        new ClientExchange(this, socket, () => this.#findNewSocket());
        this.emit("socket", socket);
      }
    });
  }

  override destroy(error?: Error): this {
    if (this.destroyed) return this;
    this.res?._dump();
    if (!this.socket) {
      nextTick(() => {
        if (error || !this.aborted) this.emit("error", error ?? connectionReset("socket hang up"));
        closeOutgoing(this);
      });
    }
    return super.destroy(error);
  }

  abort(): void {
    if (!this.aborted) nextTick(() => this.emit("abort"));
    this.aborted = true;
    this.destroy();
  }

  #withSocket(use: (socket: Socket) => void): void {
    if (this.socket) use(this.socket);
    else this.once("socket", use);
  }

  setNoDelay(noDelay?: boolean): void {
    this.#withSocket((socket) => socket.setNoDelay(noDelay));
  }

  setSocketKeepAlive(enable?: boolean, initialDelayMs?: number): void {
    this.#withSocket((socket) => socket.setKeepAlive(enable, initialDelayMs));
  }
}
