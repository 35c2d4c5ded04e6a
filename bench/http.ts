// The other end of the network cases. It is the same for every runtime, and uses bare sockets to take little CPU.
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server } from "node:net";
import { echoFrames } from "./websocket.ts";

const HOST = "127.0.0.1";

/** Answers `GET /N` with N bytes, and `GET /` as a WebSocket. It expects each request in one piece, as loopback delivers it. */
export async function startOrigin(): Promise<[server: Server, url: string]> {
  const replies = new Map<number, Buffer>();
  const server = createServer({ noDelay: true }, (socket) => {
    socket.on("error", () => {});
    socket.on("data", (request: Buffer) => {
      const size = Number.parseInt(request.toString("latin1", "GET /".length, 20), 10);
      if (Number.isNaN(size)) return echoFrames(socket.removeAllListeners("data"), request.toString("latin1"));
      if (!replies.has(size)) {
        replies.set(size, Buffer.from(`HTTP/1.1 200 OK\r\nContent-Length: ${size}\r\n\r\n${"x".repeat(size)}`));
      }
      socket.write(replies.get(size) as Buffer);
    });
  });
  await once(server.listen(0, HOST), "listening");
  return [server, `http://${HOST}:${(server.address() as AddressInfo).port}`];
}

/** What a case prints to have its server loaded. */
export interface Load {
  port: number;
  connections: number;
  keepAlive: boolean;
  /** How each answer must end. */
  ending: string;
}

/** Asks on one connection until `deadline`, or once without keep-alive. Returns the number of answers. */
function converse({ port, keepAlive, ending }: Load, buffer: Buffer, deadline: number): Promise<number> {
  const request = Buffer.from(`GET / HTTP/1.1\r\nHost: ${HOST}\r\n${keepAlive ? "" : "Connection: close\r\n"}\r\n`);
  let answers = 0;
  const callback = (length: number) => {
    if (!buffer.toString("latin1", 0, length).includes(ending)) return true;
    answers++;
    if (keepAlive && performance.now() < deadline) socket.write(request);
    // A reset leaves no socket in TIME_WAIT, which would slow the runtime that is measured next.
    else socket.resetAndDestroy();
    return true;
  };
  const socket = connect({ host: HOST, port, noDelay: true, timeout: 5000, onread: { buffer, callback } });
  socket.write(request);
  return new Promise((resolve, reject) => {
    socket.on("timeout", () => socket.destroy(new Error("the server did not answer")));
    socket.on("error", reject);
    socket.on("close", () => (answers > 0 ? resolve(answers) : reject(new Error("the server gave a wrong answer"))));
  });
}

/** Requests a second, after a warm-up. Then it asks for /stop, at which the case closes its server. */
export async function measureServer(load: Load, warmUpMs = 400): Promise<number> {
  const buffer = Buffer.alloc(1 << 16);
  let rate = 0;
  for (const ms of [warmUpMs, 800]) {
    const start = performance.now();
    const counts = await Promise.all(
      Array.from({ length: load.connections }, async () => {
        let answers = 0;
        while (performance.now() < start + ms) answers += await converse(load, buffer, start + ms);
        return answers;
      }),
    );
    rate = (counts.reduce((a, b) => a + b) * 1000) / (performance.now() - start);
  }
  const last = connect(load.port, HOST).resume();
  last.write(`GET /stop HTTP/1.1\r\nHost: ${HOST}\r\nConnection: close\r\n\r\n`);
  await once(last, "close");
  return rate;
}
