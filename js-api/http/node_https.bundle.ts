// https://nodejs.org/api/https.html, as a client.

import { decodeUtf8 } from "../encoding/utf8.ts";
import { callable } from "../net/inheritance.bundle.ts";
import { type ConnectOptions, connect, type Socket, TLS } from "../net/tcp.bundle.ts";
import { nodeError } from "../node/node.bundle.ts";
import { type AgentOptions, ClientRequest, Agent as HttpAgent, toRequestOptions } from "./node_http.bundle.ts";

interface SecureOptions extends ConnectOptions {
  ca?: string | Uint8Array | (string | Uint8Array)[];
  rejectUnauthorized?: boolean;
  servername?: string;
}

/** Ignoring one of these would leave a connection less safe than the script takes it to be. */
const ABSENT_OPTIONS = ["cert", "checkServerIdentity", "crl", "key", "pfx"];

function absent(what: string): Error {
  return nodeError(Error, "ERR_FEATURE_UNAVAILABLE_ON_PLATFORM", `Bulkhead has no ${what}`);
}

function rootsOf({ ca }: SecureOptions): string | undefined {
  if (!ca) return undefined;
  return Array.from([ca].flat(), (pem) => (typeof pem === "string" ? pem : decodeUtf8(pem))).join("\n");
}

class Agent extends HttpAgent {
  constructor(options?: AgentOptions) {
    super(options);
    this.defaultPort = 443;
    this.protocol = "https:";
  }

  override createConnection(options: SecureOptions): Socket {
    const unknown = ABSENT_OPTIONS.find((name) => Reflect.get(options, name));
    if (unknown) throw absent(`TLS option "${unknown}"`);
    const serverName = `${options.servername || options.host || "localhost"}`.replace(/\.$/, "");
    const tls = { serverName, verifies: options.rejectUnauthorized !== false, roots: rootsOf(options) };
    const socket = Object.assign(connect({ ...options, [TLS]: tls }), { encrypted: true, authorized: false });
    return socket.once("connect", () => {
      socket.authorized = tls.verifies;
      socket.emit("secureConnect");
    });
  }

  /** A connection is used again only on the terms on which it was checked. */
  override getName(options: SecureOptions = {}): string {
    return [super.getName(options), options.servername, options.rejectUnauthorized !== false, rootsOf(options)].join(
      ":",
    );
  }
}

function request(...args: unknown[]): ClientRequest {
  const [options, callback] = toRequestOptions(args);
  return new ClientRequest({ ...options, _defaultAgent: https.globalAgent }, callback);
}

const https = {
  Agent: callable(Agent),
  createServer(): never {
    throw absent("HTTPS server: serve HTTP behind a proxy that speaks TLS");
  },
  get: (...args: unknown[]) => request(...args).end(),
  globalAgent: new Agent({ keepAlive: true, timeout: 5000 }),
  request,
};

export default https;
