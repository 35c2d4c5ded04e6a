// Against a server that sends exactly the bytes that a check gives it. network.cases has the one from npm.
// options: --allow-listen --allow-net=127.0.0.1
import { done, equal, ok, once, range, receive, test, throws } from "../check.mjs";
import { serveRaw } from "./servers.mjs";

const bytesOf = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const frame = (first, payload = "") => bytesOf([first, Buffer.from(payload).length], payload);
const closeFrame = (code, reason = "") => frame(0x88, bytesOf([code >> 8, code & 0xff], reason));

/** Opens a socket to a server that sends `early` along with its answer. `answer` may change that. */
async function connect({ early = "", answer = (head) => head, protocols } = {}) {
  const accepted = Promise.withResolvers();
  const { port, server } = await serveRaw(async (peer, request) => {
    peer.removeAllListeners("data").pause().setNoDelay(true);
    const key = `${/sec-websocket-key: (.*)\r/.exec(request)[1]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
    const accept = new Uint8Array(await crypto.subtle.digest("SHA-1", Buffer.from(key))).toBase64();
    const head = `HTTP/1.1 101 OK\r\nUpgrade: WebSocket\r\nConnection: upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n`;
    peer.write(bytesOf(answer(head), "\r\n", early));
    server.close();
    accepted.resolve({ peer, request });
  });
  const socket = new WebSocket(`ws://127.0.0.1:${port}/path?q`, protocols);
  socket.binaryType = "arraybuffer";
  const events = [];
  for (const type of ["open", "message", "error", "close"]) {
    socket.addEventListener(type, (event) => events.push(event.data ?? event.message ?? event.code ?? type));
  }
  return { socket, events, opened: once(socket, "open"), closed: once(socket, "close"), ...(await accepted.promise) };
}

/** The next frame of under 126 bytes, as its first byte and its payload. */
async function nextFrame(peer) {
  const read = async (count) => {
    for (;;) {
      const bytes = peer.read(count);
      if (bytes) return bytes;
      await new Promise((resolve) => peer.once("readable", resolve));
    }
  };
  const head = await read(6);
  ok(head[1] & 0x80, "it is not masked");
  const payload = head[1] === 0x80 ? [] : await read(head[1] & 0x7f);
  return [head[0], ...Array.from(payload, (byte, i) => byte ^ head[2 + (i % 4)])];
}

await test("frames arrive however they are cut, with control frames among the fragments", async () => {
  const { socket, peer, events, opened, closed } = await connect({ early: frame(0x81, "early") });
  await opened;
  const euro = Buffer.from("€");
  const parts = [frame(0x01, euro.subarray(0, 1)), frame(0x89, [7]), frame(0x00), frame(0x80, euro.subarray(1))];
  for (const byte of bytesOf(...parts, frame(0x81), [0x82, 126, 0, 2, 5, 6], closeFrame(4000, "bye"))) {
    peer.write(Buffer.of(byte));
    await new Promise(setImmediate);
  }
  equal(await nextFrame(peer), [0x8a, 7]);
  equal(await nextFrame(peer), [0x88, 4000 >> 8, 4000 & 0xff]);
  equal(socket.readyState, WebSocket.CLOSING);
  peer.end();
  const { reason, wasClean } = await closed;
  equal([events, reason, wasClean], [["open", "early", "€", "", Uint8Array.of(5, 6).buffer, 4000], "bye", true]);
});

await test("each message of one read is a task of its own", async () => {
  const { socket, peer, opened } = await connect();
  await opened;
  peer.write(bytesOf(...range(50).map((i) => frame(0x81, `${i}`))));
  for (const i of range(50)) equal((await once(socket, "message")).data, `${i}`);
  peer.destroy();
});

for (const [what, bytes, code] of [
  ["a reserved bit", frame(0xc1), 1002],
  ["a masked frame", [0x81, 0x80, 0, 0, 0, 0], 1002],
  ["an unknown opcode", frame(0x83), 1002],
  ["fragmented or too long", frame(0x09), 1002],
  ["fragmented or too long", [0x89, 126, 0, 126], 1002],
  ["a continuation of no message", frame(0x80), 1002],
  ["in the middle of another", bytesOf(frame(0x01), frame(0x81)), 1002],
  ["an invalid code", closeFrame(1005), 1002],
  ["an invalid code", frame(0x88, [3]), 1002],
  ["reason is not UTF-8", closeFrame(1000, [0xff]), 1007],
  ["text that is not UTF-8", frame(0x81, [0xc0, 0x80]), 1007],
  ["more than 128 MiB", [0x82, 127, 0, 0, 0, 0, 8, 0, 0, 1], 1009],
  ["more than 128 MiB", bytesOf(frame(0x02, "a"), [0x80, 127, ...Array(8).fill(0xff)]), 1009],
]) {
  await test(`a broken frame fails the connection: ${what}`, async () => {
    const { peer, events, closed } = await connect({ early: bytesOf(bytes, frame(0x81, "unheard")) });
    equal(await nextFrame(peer), [0x88, code >> 8, code & 0xff]);
    ok(!(await closed).wasClean);
    ok(events[1].includes(what), events[1]);
    equal(events.toSpliced(1, 1), ["open", 1006]);
  });
}

for (const [what, options] of [
  ["status 403", { answer: (head) => head.replace("101", "403") }],
  ["did not upgrade", { answer: (head) => head.replace("WebSocket\r", "h2c\r") }],
  ["Accept is wrong", { answer: (head) => head.replace("Accept: ", "Accept: x") }],
  ["extension", { answer: (head) => `${head}Sec-WebSocket-Extensions: permessage-deflate\r\n` }],
  ["none of the protocols", { protocols: ["chat"] }],
  ["Parse Error", { answer: () => "hello\r\n" }],
]) {
  await test(`a bad handshake fails: ${what}`, async () => {
    const { events, closed } = await connect(options);
    await closed;
    ok(events[0].includes(what), events[0]);
    equal(events.slice(1), [1006]);
  });
}

await test("a script's headers are sent, but not in place of the handshake's", async () => {
  const { peer, request, closed } = await connect({ protocols: { headers: { "X-Token": "a", Host: "other" } } });
  ok(
    request.startsWith("GET /path?q HTTP/1.1\r\n") && request.includes("x-token: a\r\n") && !request.includes("other"),
  );
  peer.end();
  equal((await closed).code, 1006);
});

await test("bufferedAmount shows what a server has not taken", async () => {
  const { socket, peer, opened } = await connect();
  await opened;
  socket.send("€");
  equal(socket.bufferedAmount, 3);
  socket.send(new Uint8Array(1 << 25));
  for (const _ of range(20)) await new Promise(setImmediate);
  ok(socket.bufferedAmount > 0 && socket.bufferedAmount <= 1 << 25);
  peer.resume();
  while (socket.bufferedAmount > 0) await new Promise(setImmediate);
  peer.destroy();
});

await test("a server that does not read gets an answer only to its last ping", async () => {
  const { socket, peer, opened } = await connect();
  await opened;
  socket.send(new Uint8Array(1 << 25));
  peer.write(bytesOf(...range(100).map((i) => frame(0x89, [i])), frame(0x81, "sent")));
  await receive(socket, 1);
  let tail = Buffer.of();
  let left = 14 + (1 << 25);
  for await (const chunk of peer) {
    tail = bytesOf(tail, chunk.subarray(Math.min(left, chunk.length)));
    left = Math.max(left - chunk.length, 0);
    if (tail.length >= 7) break;
  }
  equal([tail[0], tail[6] ^ tail[2], tail.length], [0x8a, 99, 7]);
});

await test("mistakes throw, and closing early fails the connection", async () => {
  const { port } = await serveRaw(() => {});
  const url = `ws://127.0.0.1:${port}/`;
  await throws(() => new WebSocket("ftp://127.0.0.1"), /SyntaxError/);
  await throws(() => new WebSocket(`${url}#`), /SyntaxError/);
  await throws(() => new WebSocket(url, ["a", "A"]), /SyntaxError/);
  await throws(() => new WebSocket(url, "a\r\nb: c"), /SyntaxError/);
  await throws(() => new WebSocket(url, { headers: { a: "b\r\nc: d" } }), /TypeError/);
  const socket = new WebSocket(url.replace("ws", "http"));
  equal(socket.url, url);
  await throws(() => socket.send("soon"), /InvalidStateError/);
  await throws(() => socket.close(1001), /InvalidAccessError/);
  await throws(() => socket.close(1000, "é".repeat(62)), /SyntaxError/);
  socket.close();
  socket.send("late");
  equal([socket.readyState, socket.bufferedAmount], [WebSocket.CLOSING, 4]);
  equal((await once(socket, "close")).code, 1006);
});

done();
