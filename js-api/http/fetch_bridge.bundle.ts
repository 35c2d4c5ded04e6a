// Lets the `fetch` of a sandbox's host serve `http` and `https`. A request gets a socket whose other end is an HTTP server
// in this process, and that asks the host. It uses only the public API of Node's `http` and `stream`.
import type { HostBody, HostFetch } from "../embedding/embedding.ts";
import { Buffer } from "../node/node_buffer.bundle.ts";
import { Duplex, Readable } from "../node/node_stream.bundle.ts";
import { clearTimeout, setTimeout } from "../timers/timers.ts";
import { Server } from "./node_http.bundle.ts";

// biome-ignore lint/suspicious/noExplicitAny: Node's streams and messages, of whichever kind of context.
type NodeObject = any;

/** These are about the connection to the host's upstream, and not about this one. */
const CONNECTION_HEADERS = /^(connection|keep-alive|transfer-encoding)$/i;

/** Two streams, each of which reads what the other is written. `onTraffic` hears of all of it. */
function pairOfSockets(onTraffic: () => void): [NodeObject, NodeObject] {
  const resumes: ((() => void) | undefined)[] = [];
  const sides: NodeObject[] = [0, 1].map((own) => {
    const peer = () => sides[1 - own];
    return new (Duplex as NodeObject)({
      read() {
        const resume = resumes[own];
        resumes[own] = undefined;
        resume?.();
      },
      write(chunk: Uint8Array, _encoding: string, done: () => void) {
        onTraffic();
        if (chunk.length === 0 || peer().destroyed || peer().push(chunk)) done();
        else resumes[1 - own] = done;
      },
      final(done: () => void) {
        peer().push(null);
        done();
      },
      destroy(error: unknown, done: (error: unknown) => void) {
        if (own === 0) peer().destroy();
        else if (!sides[own].writableFinished) peer().push(null);
        done(error);
      },
    });
  });
  return sides as [NodeObject, NodeObject];
}

async function uploadOf(request: NodeObject): Promise<HostBody> {
  if (request.headers["transfer-encoding"]) return (Readable as NodeObject).toWeb(request);
  const whole = Buffer.concat(await request.toArray());
  return whole.length > 0 ? whole : null;
}

async function serve(fetch: HostFetch, origin: string, request: NodeObject, response: NodeObject): Promise<void> {
  const headers: string[][] = [];
  for (let i = 0; i < request.rawHeaders.length; i += 2) headers.push(request.rawHeaders.slice(i, i + 2));
  const url = request.url.startsWith("/") ? origin + request.url : request.url;
  const own = headers.filter(([name]) => !CONNECTION_HEADERS.test(name as string));
  const [answer, abandon] = fetch([request.method, url, own, await uploadOf(request)]);
  response.once("close", abandon);
  const [status, statusText, fields, body] = await answer;
  response.sendDate = false;
  response.writeHead(status, statusText || undefined, fields.filter(([name]) => !CONNECTION_HEADERS.test(name)).flat());
  if (body === null || typeof body === "string" || body instanceof Uint8Array) return response.end(body ?? undefined);
  response.flushHeaders();
  const reader = body.getReader();
  response.once("close", () => reader.cancel().catch(() => {}));
  for (let step = await reader.read(); !step.done; step = await reader.read()) {
    if (!response.write(step.value)) await new Promise((resolve) => response.once("drain", resolve));
  }
  response.end();
}

/** A socket for one exchange with that server. */
export function connectToFetch(fetch: HostFetch, protocol: string, host: string, port: number): object {
  const isUsualPort = port === (protocol === "https:" ? 443 : 80);
  const origin = `${protocol}//${host.includes(":") ? `[${host}]` : host}${isUsualPort ? "" : `:${port}`}`;
  let timer: unknown;
  const restartTimer = () => {
    clearTimeout(timer);
    if (client.timeout > 0 && !client.destroyed) timer = setTimeout(() => client.emit("timeout"), client.timeout);
  };
  const [client, far] = pairOfSockets(restartTimer);
  const nothing = () => client;
  Object.assign(client, {
    encrypted: protocol === "https:",
    setNoDelay: nothing,
    setKeepAlive: nothing,
    ref: nothing,
    unref: nothing,
  });
  client.setTimeout = (delayMs: number, callback?: () => void) => {
    client.timeout = delayMs;
    if (callback) client.once("timeout", callback);
    restartTimer();
    return client;
  };
  client.once("close", restartTimer);

  const server: NodeObject = new Server(
    { requireHostHeader: false, requestTimeout: 0, headersTimeout: 0 },
    (request: NodeObject, response: NodeObject) => {
      serve(fetch, origin, request, response).catch((error) => client.destroy(error));
    },
  );
  server.emit("connection", far);
  return client;
}
