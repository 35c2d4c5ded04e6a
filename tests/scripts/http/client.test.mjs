// options: --allow-listen --allow-net=127.0.0.1
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { done, equal, ok, test, throws } from "../check.mjs";
import { DROPS, fill, serve, serveOnce, serveRaw, textOf } from "../net/servers.mjs";

const responseOf = async (request) => (await once(request, "response"))[0];
const errorOf = async (emitter) => (await once(emitter, "error"))[0];
const mirror = await serve(async (request, response) => {
  const { method, url, headers, socket } = request;
  response.end(JSON.stringify({ method, url, headers, port: socket.remotePort, body: await textOf(request) }));
});
const mirrored = async (request) => JSON.parse(await textOf(await responseOf(request)));

await test("a URL, options and a body", async () => {
  const url = `http://user:pass@127.0.0.1:${mirror.port}/a?b`;
  const seen = await mirrored(http.request(url, { method: "post", headers: { X: ["1", "2"] } }).end("é"));
  equal([seen.method, seen.url, seen.body], ["POST", "/a?b", "é"]);
  equal(seen.headers, {
    x: "1, 2",
    host: `127.0.0.1:${mirror.port}`,
    authorization: `Basic ${btoa("user:pass")}`,
    connection: "keep-alive",
    "content-length": "2",
  });
});

await test("a body that is written is chunked, whatever the method", async () => {
  const request = http.request({ port: mirror.port, method: "DELETE" });
  request.write("a");
  const { headers, body } = await mirrored(request.end("b"));
  equal([headers["transfer-encoding"], body], ["chunked", "ab"]);
});

await test("events come in Node's order", async () => {
  const seen = [];
  const request = http.get(mirror.url, (response) => response.resume().on("end", () => seen.push("end")));
  for (const name of ["socket", "finish", "response", "close"]) request.on(name, () => seen.push(name));
  await once(request, "close");
  equal(seen, ["socket", "finish", "response", "end", "close"]);
});

await test("an agent keeps its sockets, and makes requests wait for one", async () => {
  const agent = new http.Agent({ keepAlive: true, maxSockets: 2 });
  const all = await Promise.all(Array.from({ length: 9 }, () => mirrored(http.get(mirror.url, { agent }))));
  equal(new Set(all.map(({ port }) => port)).size, 2);
  equal(Object.values(agent.freeSockets).flat().length, 2);
  agent.destroy();
  equal((await mirrored(http.get(mirror.url, { agent: false }))).headers.connection, "close");
  const createConnection = () => net.connect(mirror.port, "127.0.0.1");
  equal((await mirrored(http.get({ host: "own", createConnection }))).headers.host, "own");
});

await test("HEAD, interim responses, and a body that ends with the connection", async () => {
  const sized = await serveRaw((socket) => socket.write("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n"));
  equal(await textOf(await responseOf(http.request(sized.url, { method: "HEAD" }).end())), "");
  const long = "x".repeat(500000);
  const { url } = await serveRaw((socket) => socket.end(`HTTP/1.1 103 Hints\r\n\r\nHTTP/1.0 200\r\n\r\n${long}`));
  const request = http.get(url);
  const [[information], response] = await Promise.all([once(request, "information"), responseOf(request)]);
  equal([information.statusCode, response.statusMessage, response.httpVersion], [103, "", "1.0"]);
  ok((await textOf(response)) === long);
});

await test("100-continue", async () => {
  const request = http.request(mirror.url, { method: "PUT", headers: { expect: "100-continue" } });
  await once(request, "continue");
  equal((await mirrored(request.end("now"))).body, "now");
});

await test("a broken server gives an error", async () => {
  const replying = async (text) => http.get((await serveRaw((socket) => socket.end(text))).url);
  equal((await errorOf(await replying(""))).message, "socket hang up");
  equal((await errorOf(await replying("nonsense"))).code, "HPE_INVALID_CONSTANT");
  equal((await errorOf(await replying(`HTTP/1.1 200 OK\r\nA: ${"b".repeat(20000)}`))).code, "HPE_HEADER_OVERFLOW");
  const cut = await responseOf(await replying("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc"));
  equal((await throws(() => textOf(cut), /aborted/)).code, "ECONNRESET");
});

await test("timeout, destroy and abort", async () => {
  const silent = await serve(() => {});
  const request = http.get(silent.url, { timeout: 5 });
  await once(request, "timeout");
  equal((await errorOf(request.destroy())).code, "ECONNRESET");
  equal((await errorOf(http.get(silent.url).destroy(new Error("early")))).message, "early");
  equal((await errorOf(http.get(silent.url, { signal: AbortSignal.abort() }))).name, "AbortError");
  const controller = new AbortController();
  const aborted = http.get(silent.url, { signal: controller.signal });
  await once(aborted, "finish");
  controller.abort();
  equal((await errorOf(aborted)).name, "AbortError");
});

await test("a response that nobody reads holds the server back", async () => {
  const { server, url } = await serve();
  const response = responseOf(http.get(url));
  const [, sending] = await once(server, "request");
  const size = await fill(sending);
  sending.end();
  equal((await textOf(await response)).length, size);
});

await test("leaving a response's loop closes its connection", async () => {
  const { server, url } = await serve((_, response) => response.write("more to come"));
  const [[, sending], response] = await Promise.all([once(server, "request"), responseOf(http.get(url))]);
  const closed = once(sending, "close");
  for await (const _ of response) break;
  await closed;
});

await test("an idle socket that the server ends with a last word is dropped", async () => {
  const { server, url } = await serveRaw((socket) => socket.write("HTTP/1.1 204 OK\r\n\r\n"));
  const agent = http.Agent({ keepAlive: true });
  const [[peer], response] = await Promise.all([once(server, "connection"), responseOf(http.get(url, { agent }))]);
  peer.end("HTTP/1.1 408 Request Timeout\r\n\r\n");
  await once(response.socket, "close");
  equal(Object.keys(agent.freeSockets), []);
});

await test("a request that crosses the end of a used socket is sent again, if that can do no harm", async () => {
  for (const drop of DROPS) {
    const { url, seen } = await serveOnce(drop);
    const agent = new http.Agent({ keepAlive: true, maxSockets: 3 });
    const send = (method, body) => http.request(url, { agent, method, timeout: 50_000 }).end(body);
    const statusOf = (request) => responseOf(request).then((response) => response.resume().statusCode, String);
    await Promise.all([send("GET"), send("GET"), send("GET")].map(statusOf));
    let finishes = 0;
    const again = send("PUT", Buffer.from("again")).on("finish", () => finishes++);
    const timeouts = [];
    again.on("socket", (socket) => timeouts.push(socket.timeout));
    equal([await statusOf(again), finishes, timeouts], [204, 1, [50_000, 50_000]]);
    equal(seen.filter((text) => text.endsWith("again")).length, 2);
    ok((await statusOf(send("POST", "once"))) !== 204);
    equal(seen.filter((text) => text.endsWith("once")).length, 1);
    agent.destroy();
  }
});

await test("upgrade and CONNECT", async () => {
  const { server, port } = await serve();
  for (const [event, status, options] of [
    ["upgrade", "101 Go\r\nConnection: upgrade\r\nUpgrade: a", { headers: { connection: "upgrade", upgrade: "a" } }],
    ["connect", "200 OK", { method: "CONNECT", path: "a:1" }],
  ]) {
    server.once(event, (_, socket) => socket.write(`HTTP/1.1 ${status}\r\n\r\nearly`) && socket.pipe(socket));
    const [, socket, rest] = await once(http.request({ port, ...options }).end(), event);
    equal(rest + (await textOf(socket.end(" late"))), "early late");
  }
});

await test("text from a script cannot split a request", async () => {
  const { port } = mirror;
  await throws(() => http.get({ port, path: "/ HTTP/1.1\r\nA: b" }), /unescaped/);
  await throws(() => http.get({ port, path: "/\u010d\u010a" }), /unescaped/);
  await throws(() => http.get({ port, method: "GET /" }), /valid HTTP token/);
  await throws(() => http.get({ port, headers: { a: "b\nc" } }), /Invalid character/);
  const request = Object.assign(http.request({ port }), { path: "/\r\n" }).on("error", () => {});
  await throws(() => request.end(), /unescaped/);
  request.destroy();
});

done();
