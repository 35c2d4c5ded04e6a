// options: --allow-listen --allow-net=127.0.0.1
import { once } from "node:events";
import net from "node:net";
import { done, equal, ok, test, throws } from "../check.mjs";
import { fill, listen, textOf } from "./servers.mjs";

const echo = await listen(net.createServer((socket) => socket.on("error", () => {}).pipe(socket)));

await test("a socket's events come in Node's order", async () => {
  const seen = [];
  const socket = net.connect(echo.port, "localhost");
  for (const name of ["connect", "ready", "finish", "data", "end", "close"]) socket.on(name, () => seen.push(name));
  equal([socket.connecting, socket.pending, socket.readyState], [true, true, "opening"]);
  socket.end("hi");
  equal(await once(socket, "close"), [false]);
  equal(seen, ["connect", "ready", "finish", "data", "end", "close"]);
  equal([socket.bytesRead, socket.bytesWritten, socket.readyState], [2, 2, "closed"]);
});

await test("close comes in the close phase, after the immediates", async () => {
  const socket = net.connect(echo.port, "127.0.0.1");
  await once(socket, "connect");
  const seen = [];
  socket.destroy();
  setImmediate(() => seen.push("immediate"));
  await once(socket, "close");
  equal(seen, ["immediate"]);
});

await test("text, encodings and large buffers arrive in order", async () => {
  const large = Buffer.alloc(5 << 20, "0123456");
  const socket = net.connect({ port: echo.port, host: "127.0.0.1", noDelay: true, keepAlive: true });
  socket.write("é");
  socket.write(large);
  socket.end("6869", "hex");
  ok((await textOf(socket)) === `é${large}hi`);
});

await test("both ends know their addresses", async () => {
  const socket = net.connect(echo.port, "127.0.0.1");
  const [[accepted]] = await Promise.all([once(echo.server, "connection"), once(socket, "connect")]);
  equal(echo.server.address(), { address: "127.0.0.1", family: "IPv4", port: echo.port });
  equal([socket.remoteAddress, socket.remotePort, accepted.remotePort], ["127.0.0.1", echo.port, socket.localPort]);
  socket.destroy();
});

await test("a half-open server answers after the client has ended", async () => {
  const { port } = await listen(
    net.createServer({ allowHalfOpen: true }, (socket) => socket.resume().on("end", () => socket.end("late"))),
  );
  equal(await textOf(net.connect(port, "127.0.0.1").end("x")), "late");
});

await test("a peer that does not read holds the writer back, and then gets everything", async () => {
  const { server, port } = await listen(net.createServer());
  const socket = net.connect(port, "127.0.0.1");
  const [[accepted]] = await Promise.all([once(server, "connection"), once(socket, "connect")]);
  const size = await fill(socket);
  socket.end();
  equal((await textOf(accepted)).length, size);
});

await test("a write that waits is called back when the peer vanishes", async () => {
  const { port } = await listen(net.createServer((socket) => socket.once("data", () => socket.destroy())));
  const socket = net.connect(port, "127.0.0.1").on("error", () => {});
  const error = await new Promise((resolve) => socket.write(Buffer.alloc(32 << 20), resolve));
  ok(["ECONNRESET", "EPIPE"].includes(error.code), error.code);
});

await test("errors have Node's codes", async () => {
  const { server, port } = await listen(net.createServer());
  const [inUse] = await once(net.createServer().listen(port, "127.0.0.1"), "error");
  equal([inUse.code, inUse.syscall, inUse.port], ["EADDRINUSE", "listen", port]);
  await once(server.close(), "close");
  const [refused] = await once(net.connect(port, "127.0.0.1"), "error");
  equal([refused.code, refused.message], ["ECONNREFUSED", `connect ECONNREFUSED 127.0.0.1:${port}`]);
  equal((await new Promise((resolve) => server.close(resolve))).code, "ERR_SERVER_NOT_RUNNING");
  equal((await throws(() => net.connect(70000), /port/)).code, "ERR_SOCKET_BAD_PORT");
  equal((await once(net.connect("no.sock"), "error"))[0].code, "ENOTSUP");
});

await test("a socket can be destroyed while it connects, and connect again", async () => {
  const socket = net.connect(echo.port, "127.0.0.1").destroy();
  await once(socket, "close");
  equal(await textOf(socket.connect(echo.port, "127.0.0.1").end("again")), "again");
});

await test("an idle socket times out and stays open", async () => {
  const socket = net.connect(echo.port, "127.0.0.1").setTimeout(5);
  await once(socket, "timeout");
  equal(await textOf(socket.end("still")), "still");
});

await test("a server closes once its connections have, and drops those past its limit", async () => {
  const { server, port } = await listen(Object.assign(net.createServer(), { maxConnections: 1 }));
  const first = net.connect(port, "127.0.0.1");
  await once(server, "connection");
  net.connect(port, "127.0.0.1");
  await once(server, "drop");
  let closed = false;
  server.close(() => {
    closed = true;
  });
  await new Promise(setImmediate);
  ok(!closed && !server.listening);
  first.end();
  await once(server, "close");
});

await test("isIP", () => {
  const texts = ["127.0.0.1", "::1", "::ffff:1.2.3.4", "fe80::1%lo", "127.1", "01.2.3.4", "1.2.3.4\0", "a", undefined];
  equal(texts.map(net.isIP), [4, 6, 6, 6, 0, 0, 0, 0, 0]);
});

done();
