// Servers on loopback for the network tests. None keeps the tab alive by itself.
import { once } from "node:events";
import http from "node:http";
import net from "node:net";

export async function listen(server) {
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const { port } = server.address();
  return { server, port, url: `http://127.0.0.1:${port}` };
}

export const serve = (handler, options = {}) => listen(http.createServer(options, handler));

/** Calls `reply` with the socket for each piece of text that arrives. */
export function serveRaw(reply) {
  return listen(
    net.createServer((socket) => socket.on("error", () => {}).on("data", (data) => reply(socket, `${data}`))),
  );
}

/**
 * Answers the first request on each connection with 204, and then does `drop` to the connection when another comes.
 * `seen` has all the text that has arrived.
 */
export async function serveOnce(drop) {
  const seen = [];
  const found = await serveRaw((socket, text) => {
    seen.push(text);
    if (socket.bytesWritten > 0) drop(socket);
    else socket.write("HTTP/1.1 204 OK\r\n\r\n");
  });
  return { ...found, seen };
}

/** The ways in which a server gives up on an idle connection. */
export const DROPS = [
  (socket) => socket.destroy(),
  (socket) => socket.end("HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"),
];

export async function textOf(stream) {
  const chunks = [];
  for await (const chunk of stream) chunks.push(chunk);
  return Buffer.concat(chunks).toString();
}

/** All that a server answers to `text`, until it hangs up. */
export function ask(port, text) {
  const socket = net.connect(port, "127.0.0.1");
  socket.write(text);
  return textOf(socket);
}

/** Writes until the stream has stayed full for many turns of the loop. Returns how many bytes it took. */
export async function fill(stream) {
  const chunk = Buffer.alloc(1 << 16);
  for (let size = chunk.length; size < 1 << 28; size += chunk.length) {
    if (stream.write(chunk)) continue;
    for (let turns = 0; stream.writableNeedDrain; turns++) {
      if (turns === 200) return size;
      await new Promise(setImmediate);
    }
  }
  throw new Error("256 MB were taken with nobody reading");
}
