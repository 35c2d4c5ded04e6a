// https://nodejs.org/api/http.html
import { callable } from "../net/inheritance.bundle.ts";
import { Agent } from "./agent.ts";
import { ClientRequest, defaults, toRequestOptions } from "./client_request.ts";
import { METHODS, STATUS_CODES } from "./constants.ts";
import { validateHeaderName, validateHeaderValue } from "./fields.ts";
import { IncomingMessage, MAX_HEADER_SIZE } from "./incoming.ts";
import { OutgoingMessage } from "./outgoing.ts";
import { Server } from "./server.ts";
import { ServerResponse } from "./server_response.ts";

export type { AgentOptions } from "./agent.ts";
export { Agent, ClientRequest, Server, toRequestOptions };

export default Object.assign(defaults, {
  Agent: callable(Agent),
  ClientRequest: callable(ClientRequest),
  IncomingMessage: callable(IncomingMessage),
  METHODS,
  OutgoingMessage: callable(OutgoingMessage),
  STATUS_CODES,
  Server: callable(Server),
  ServerResponse: callable(ServerResponse),
  createServer: (...args: ConstructorParameters<typeof Server>) => new Server(...args),
  get: (...args: unknown[]) => new ClientRequest(...args).end(),
  maxHeaderSize: MAX_HEADER_SIZE,
  request: (...args: unknown[]) => new ClientRequest(...args),
  validateHeaderName,
  validateHeaderValue,
});
