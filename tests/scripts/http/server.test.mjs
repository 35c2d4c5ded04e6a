// options: --allow-listen --allow-net=127.0.0.1
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { Duplex, PassThrough, Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { done, equal, ok, test, throws } from "../check.mjs";
import { ask, fill, serve, textOf } from "../net/servers.mjs";

const head = (line, ...fields) => [`${line} HTTP/1.1`, "Host: a", ...fields, "", ""].join("\r\n");
const last = (line, ...fields) => head(line, "Connection: close", ...fields);
const tidy = (reply) => reply.replace(/Date: .*\r\n/g, "").replaceAll("\r\n", "|");
const answerOf = async (handler, text) => tidy(await ask((await serve(handler)).port, text));
const echo = (request, response) => request.pipe(response);

await test("a body given to end has a length, and any other is chunked", async () => {
  const whole = await answerOf((_, response) => response.end("é"), last("GET /"));
  equal(whole, "HTTP/1.1 200 OK|Connection: close|Content-Length: 2||é");
  const chunked = await answerOf((_, response) => {
    response.writeHead(201, "Made", ["A", "1", "A", "2"]).write("one");
    response.write("");
    response.addTrailers({ Sum: 6 });
    response.end(Buffer.from("two"));
  }, last("GET /"));
  equal(chunked, "HTTP/1.1 201 Made|A: 1|A: 2|Connection: close|Transfer-Encoding: chunked||3|one|3|two|0|Sum: 6||");
});

await test("HEAD and 204 have no body, and HTTP/1.0 gets no chunks", async () => {
  const write = (request, response) => {
    response.writeHead(request.url === "/none" ? 204 : 200).write("a");
    response.end("b");
  };
  equal(await answerOf(write, last("HEAD /")), "HTTP/1.1 200 OK|Connection: close||");
  equal(await answerOf(write, last("GET /none")), "HTTP/1.1 204 No Content|Connection: close||");
  equal(await answerOf(write, "GET / HTTP/1.0\r\n\r\n"), "HTTP/1.1 200 OK|Connection: close||ab");
});

await test("a request that comes a byte at a time is the same request", async () => {
  const { server, port } = await serve();
  const fields = ["X: 1 ", "x:2", "Empty:", "Cookie: a", "Cookie: b", "Host: b", "Transfer-Encoding: chunked"];
  const socket = net.connect({ port, host: "127.0.0.1", noDelay: true });
  const arrived = once(server, "request");
  for (const byte of `${head("PUT /a?b", ...fields)}2\r\nhi\r\n0\r\nT: v\r\n\r\n`) {
    await new Promise((resolve) => socket.write(byte, () => setImmediate(resolve)));
  }
  const [request] = await arrived;
  equal([request.method, request.url, request.httpVersion, await textOf(request)], ["PUT", "/a?b", "1.1", "hi"]);
  equal(request.headers, { host: "a", x: "1, 2", empty: "", cookie: "a; b", "transfer-encoding": "chunked" });
  equal([request.rawHeaders.slice(2, 4), request.trailers, request.complete], [["X", "1"], { t: "v" }, true]);
  socket.destroy();
});

await test("pipelined requests are answered in order, read or not", async () => {
  const { port } = await serve((request, response) => setImmediate(() => response.end(`<${request.url}>`)));
  const unread = head("POST /1", "Content-Length: 300000") + "x".repeat(300000);
  const reply = await ask(port, unread + head("GET /2") + last("GET /3"));
  equal(reply.match(/<.*?>/g), ["</1>", "</2>", "</3>"]);
  ok(reply.includes("Keep-Alive: timeout=5"));
});

await test("100-continue", async () => {
  const request = `${last("POST /", "Expect: 100-continue", "Content-Length: 1")}x`;
  ok((await answerOf(echo, request)).startsWith("HTTP/1.1 100 Continue||HTTP/1.1 200 OK|"));
  const { server, port } = await serve(echo);
  server.on("checkContinue", (_, response) => response.writeHead(413).end());
  ok((await ask(port, request)).startsWith("HTTP/1.1 413 "));
  ok((await ask(port, last("GET /", "Expect: more"))).startsWith("HTTP/1.1 417 "));
});

await test("a bad request is refused and reaches no handler", async () => {
  const { port } = await serve(() => ok(false, "the handler ran"));
  const bad = [
    ["nonsense\r\n\r\n", 400],
    ["GET / HTTP/1.1\r\n\r\n", 400],
    [head("POST /", "Content-Length: 1", "Transfer-Encoding: chunked"), 400],
    [head("POST /", "Content-Length: 1", "Content-Length: 2"), 400],
    [head("POST /", "Transfer-Encoding: gzip"), 400],
    [head("GET /", "A : b"), 400],
    [head("GET /", `A: ${"b".repeat(17000)}`), 431],
  ];
  for (const [text, status] of bad) equal((await ask(port, text)).slice(0, 12), `HTTP/1.1 ${status}`);
});

await test("a client that stalls is hung up on", async () => {
  const slow = await serve(echo, { headersTimeout: 20 });
  equal(tidy(await ask(slow.port, "")), "HTTP/1.1 408 Request Timeout|Connection: close||");
  const body = await serve(() => {}, { requestTimeout: 20 });
  ok((await ask(body.port, head("POST /", "Content-Length: 1"))).startsWith("HTTP/1.1 408 "));
  const idle = await serve(echo, { keepAliveTimeout: 10, keepAliveTimeoutBuffer: 0 });
  ok((await ask(idle.port, head("GET /"))).includes("keep-alive"));
});

await test("text from a script cannot split a response", async () => {
  const { server, port } = await serve();
  const reply = ask(port, last("GET /"));
  const [, response] = await once(server, "request");
  await throws(() => response.setHeader("A", "b\r\nC: d"), /Invalid character/);
  await throws(() => response.setHeader("A", "\u010d\u010a"), /Invalid character/);
  await throws(() => response.setHeader("A: b\r\nC", "d"), /valid HTTP token/);
  await throws(() => response.addTrailers({ A: "\n" }), /Invalid character/);
  await throws(() => response.writeHead(200, "OK\r\nC: d"), /Invalid character/);
  await throws(() => response.writeHead("200\r\nC: d"), /Invalid status code/);
  const values = ["b"];
  response.setHeader("A", values);
  values.push("\r\nC: d");
  await throws(() => response.end(), /Invalid character/);
  response.removeHeader("A");
  response.end();
  await throws(() => response.setHeader("A", "b"), /after they are sent/);
  equal(tidy(await reply), "HTTP/1.1 200 OK|Connection: close|Content-Length: 0||");
});

await test("bodies are held back both ways, and a client's leaving is told", async () => {
  const { server, port } = await serve();
  const socket = net.connect(port, "127.0.0.1").on("error", () => {});
  socket.write(head("POST /", `Content-Length: ${2 ** 40}`));
  const [request, response] = await once(server, "request");
  await fill(socket);
  await fill(response);
  socket.destroy();
  const [[error]] = await Promise.all([once(request, "error"), once(response, "close")]);
  equal([error.code, request.aborted, response.writableFinished], ["ECONNRESET", true, false]);
});

await test("a writer that does not wait for drain still gets it", async () => {
  const { server, port } = await serve();
  const reply = ask(port, last("GET /"));
  const [, response] = await once(server, "request");
  ok(!response.write(Buffer.alloc(response.writableHighWaterMark)));
  await new Promise(process.nextTick);
  response.write("more");
  await once(response, "drain");
  response.end();
  ok((await reply).includes("more"));
});

await test("a request's stream works however late it is first used", async () => {
  const { server, port } = await serve((_, response) => response.end());
  const [[request]] = await Promise.all([once(server, "request"), ask(port, last("GET /"))]);
  ok(request instanceof Readable);
  await once(request, "end");
});

await test("pipeline and the events of a whole exchange", async () => {
  const { server, port } = await serve();
  const reply = ask(port, last("GET /"));
  const [request, response] = await once(server, "request");
  const seen = [];
  for (const name of ["finish", "close"]) response.on(name, () => seen.push(name));
  const closed = once(request, "close");
  await pipeline(Readable.from(Array(40).fill("x".repeat(10000))), response);
  await closed;
  equal([seen, (await reply).match(/x/g).length], [["finish", "close"], 400000]);
});

await test("an upgrade hands over the socket and the bytes after the head", async () => {
  const { server, port } = await serve(echo);
  const upgrade = head("GET /", "Connection: Upgrade, close", "Upgrade: echo");
  ok((await ask(port, upgrade)).startsWith("HTTP/1.1 200"), "without a listener it is a plain request");
  server.on("upgrade", (_, socket, rest) => {
    socket.write(rest);
    socket.pipe(socket);
  });
  const withBody = `${head("POST /", "Connection: Upgrade, close", "Upgrade: echo", "Content-Length: 1")}x`;
  ok((await ask(port, withBody)).startsWith("HTTP/1.1 200"), "with a body it is a plain request");
  const socket = net.connect(port, "127.0.0.1");
  socket.write(`${upgrade}early`);
  await once(server, "upgrade");
  equal(await textOf(socket.end(" late")), "early late");
});

await test("close ends idle connections at once, and others after their response", async () => {
  const { server, port } = await serve((request, response) => request.url === "/idle" && response.end());
  const idle = ask(port, head("GET /idle"));
  await once(server, "request");
  const busy = ask(port, head("GET /busy"));
  const [, response] = await once(server, "request");
  const closed = once(server.close(), "close");
  await idle;
  response.end("late");
  equal(tidy(await busy), "HTTP/1.1 200 OK|Connection: close|Content-Length: 4||late");
  await closed;
});

await test("any duplex stream can be a connection", async () => {
  const [up, down] = [new PassThrough(), new PassThrough()];
  http.createServer(echo).emit("connection", Duplex.from({ readable: up, writable: down }));
  up.write(`${head("POST /", "Content-Length: 2")}hi`);
  let reply = "";
  for await (const chunk of down.iterator({ destroyOnReturn: false })) {
    reply += chunk;
    if (reply.endsWith("0\r\n\r\n")) break;
  }
  ok(tidy(reply).endsWith("||2|hi|0||"), reply);
});

await test("the classes can be inherited from with call", async () => {
  function heirOf(Base, ...args) {
    function Heir() {
      Base.call(this, ...args);
    }
    Object.setPrototypeOf(Heir.prototype, Base.prototype);
    return new Heir();
  }
  const response = heirOf(http.ServerResponse, heirOf(http.IncomingMessage, null));
  equal(response.setHeader("A", "b").getHeader("a"), "b");
  equal(heirOf(http.Agent, { maxSockets: 3 }).maxSockets, 3);
  const server = heirOf(http.Server, (request, reply) => reply.end(`${request.constructor === http.IncomingMessage}`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const socket = heirOf(net.Socket).connect(server.address().port, "127.0.0.1");
  socket.write(last("GET /"));
  ok((await textOf(socket)).endsWith("true"));
  server.close();
});

done();
