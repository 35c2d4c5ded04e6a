// https://nodejs.org/api/http.html#class-httpagent. Packages override most of its methods, so it calls them as Node.js does.
import { adopting } from "../net/inheritance.bundle.ts";
import { isIP } from "../net/node_net.bundle.ts";
import { type ConnectOptions, connect, connectionOf, divertSocket, type Socket } from "../net/tcp.bundle.ts";
import { EventEmitter } from "../node/node_events.bundle.ts";

export interface AgentOptions extends ConnectOptions {
  keepAliveMsecs?: number;
  maxSockets?: number;
  maxFreeSockets?: number;
  scheduling?: "fifo" | "lifo";
  servername?: string;
}

export type OnSocket = (error: Error | null, socket?: Socket) => void;

/** What an agent uses of a `ClientRequest`. */
interface AgentRequest {
  reusedSocket: boolean;
  getHeader(name: string): unknown;
  onSocket(socket: Socket | undefined, error?: Error | null): void;
}
type Lists<T> = Record<string, T[]>;

function add<T>(lists: Lists<T>, name: string, item: T): void {
  lists[name] ??= [];
  lists[name].push(item);
}

function remove<T>(lists: Lists<T>, name: string, item: T | undefined): T | undefined {
  const list = lists[name] ?? [];
  if (list.includes(item as T)) list.splice(list.indexOf(item as T), 1);
  if (list.length === 0) delete lists[name];
  return item;
}

/** The name that TLS asks for, unless the script gives one. It is empty for an address. */
function serverNameOf(request: AgentRequest, { host }: ConnectOptions): string {
  const header = `${request.getHeader("host") ?? ""}`;
  const name = header ? (/^\[(.*)\]/.exec(header)?.[1] ?? header.split(":", 1)[0]) : host;
  return name && !isIP(name) ? name : "";
}

/** Calls a `createConnection`, which may return its socket, call back with it, or do both. */
export function obtainSocket(create: (callback: OnSocket) => Socket | undefined, callback: OnSocket): void {
  let called = false;
  const once: OnSocket = (error, socket) => {
    if (!called) callback(error, socket);
    called = true;
  };
  const socket = create(once);
  if (socket) once(null, socket);
}

export class Agent extends adopting(EventEmitter) {
  static defaultMaxSockets = Number.POSITIVE_INFINITY;
  defaultPort = 80;
  protocol = "http:";
  options: AgentOptions;
  keepAlive: boolean;
  keepAliveMsecs: number;
  maxSockets: number;
  maxFreeSockets: number;
  scheduling: string;
  readonly requests: Lists<AgentRequest> = Object.create(null);
  readonly sockets: Lists<Socket> = Object.create(null);
  readonly freeSockets: Lists<Socket> = Object.create(null);
  /** Of the requests that wait. */
  readonly #optionsOf = new WeakMap<AgentRequest, ConnectOptions>();

  constructor(options: AgentOptions = {}) {
    super();
    this.options = { noDelay: true, ...options };
    this.keepAlive = !!options?.keepAlive;
    this.keepAliveMsecs = options?.keepAliveMsecs || 1000;
    this.maxSockets = options?.maxSockets || Agent.defaultMaxSockets;
    this.maxFreeSockets = options?.maxFreeSockets || 256;
    this.scheduling = options?.scheduling ?? "lifo";
  }

  createConnection(options: ConnectOptions, _callback?: OnSocket): Socket | undefined {
    return connect(options);
  }

  getName({ host, port, path }: ConnectOptions = {}): string {
    return `${host || "localhost"}:${port ?? ""}:${path ?? ""}`;
  }

  addRequest(request: AgentRequest, requested: ConnectOptions): void {
    const options = { ...requested, ...this.options };
    options.servername ??= serverNameOf(request, options);
    const name = this.getName(options);
    // A request that comes back, because a used socket has failed it, gets a new one.
    const free = request.reusedSocket ? undefined : this.#takeFree(name);
    if (free) {
      this.reuseSocket(free, request);
      add(this.sockets, name, free);
      request.onSocket(free);
    } else if ((this.sockets[name]?.length ?? 0) < this.maxSockets) {
      request.reusedSocket = false;
      this.createSocket(request, options, (error, socket) => request.onSocket(socket, error));
    } else {
      this.#optionsOf.set(request, requested);
      add(this.requests, name, request);
    }
  }

  #takeFree(name: string): Socket | undefined {
    for (;;) {
      const socket = remove(this.freeSockets, name, this.freeSockets[name]?.at(this.scheduling === "fifo" ? 0 : -1));
      if (!socket || (socket.writable && !connectionOf(socket)?.isOverdue)) return socket;
      socket.destroy();
    }
  }

  createSocket(_request: AgentRequest, options: ConnectOptions, callback: OnSocket): void {
    const name = this.getName(options);
    obtainSocket(
      (created) => this.createConnection({ ...options, keepAliveInitialDelay: this.keepAliveMsecs }, created),
      (error, socket) => {
        if (socket) this.#manage(socket, name);
        callback(error, socket);
      },
    );
  }

  #manage(socket: Socket, name: string): void {
    add(this.sockets, name, socket);
    const closeIfFree = () => this.freeSockets[name]?.includes(socket) && socket.destroy();
    const onFree = (idleAllowanceMs = Number.POSITIVE_INFINITY) => this.#onFree(socket, name, idleAllowanceMs);
    const forget = () => {
      remove(this.sockets, name, socket);
      remove(this.freeSockets, name, socket);
      this.#serveNext(name);
    };
    socket.on("free", onFree).on("close", forget).on("timeout", closeIfFree).on("error", closeIfFree);
    socket.once("agentRemove", () => {
      socket.off("free", onFree).off("close", forget).off("timeout", closeIfFree).off("error", closeIfFree);
      forget();
    });
  }

  #onFree(socket: Socket, name: string, idleAllowanceMs: number): void {
    remove(this.sockets, name, socket);
    const hasRoom = this.keepAlive && (this.freeSockets[name]?.length ?? 0) < this.maxFreeSockets;
    if (idleAllowanceMs > 0 && (hasRoom || this.requests[name]) && this.keepSocketAlive(socket)) {
      if (idleAllowanceMs < (socket.timeout || Number.POSITIVE_INFINITY)) socket.setTimeout?.(idleAllowanceMs);
      // What a server says unasked is no answer to the next request, and its end must be seen.
      divertSocket(socket, () => socket.destroy());
      socket.resume();
      add(this.freeSockets, name, socket);
      this.#serveNext(name);
    } else {
      socket.destroy();
    }
  }

  #serveNext(name: string): void {
    if ((this.sockets[name]?.length ?? 0) >= this.maxSockets) return;
    const request = remove(this.requests, name, this.requests[name]?.[0]);
    if (request) this.addRequest(request, this.#optionsOf.get(request) as ConnectOptions);
  }

  keepSocketAlive(socket: Socket): boolean {
    socket.unref?.();
    socket.setTimeout?.(this.options.timeout ?? 0);
    return true;
  }

  reuseSocket(socket: Socket, request: AgentRequest): void {
    request.reusedSocket = true;
    socket.ref?.();
    socket.setTimeout?.(this.options.timeout ?? 0);
  }

  destroy(): void {
    for (const socket of [...Object.values(this.freeSockets), ...Object.values(this.sockets)].flat()) socket.destroy();
  }
}
