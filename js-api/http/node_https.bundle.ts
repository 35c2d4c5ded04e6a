// https://nodejs.org/api/https.html, as a client.

import { callable } from "../net/inheritance.bundle.ts";
import { connect, type Socket, TLS } from "../net/tcp.bundle.ts";
import { type AgentOptions, ClientRequest, Agent as HttpAgent, toRequestOptions } from "./node_http.bundle.ts";
import { absent, type SecureOptions, toTlsOptions } from "./tls_options.ts";

class Agent extends HttpAgent {
  constructor(options?: AgentOptions) {
    super(options);
    this.defaultPort = 443;
    this.protocol = "https:";
  }

  override createConnection(options: SecureOptions): Socket {
    const tls = toTlsOptions(options);
    const socket = Object.assign(connect({ ...options, [TLS]: tls }), { encrypted: true, authorized: false });
    return socket.once("connect", () => {
      socket.authorized = !!tls.verifies;
      socket.emit("secureConnect");
    });
  }

  /** A connection is used again only on the terms on which it was checked. */
  override getName(options: SecureOptions = {}): string {
    const { roots, ...terms } = toTlsOptions(options);
    return `${super.getName(options)}:${JSON.stringify(terms)}:${roots}`;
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
