// options: --allow-listen --allow-net=127.0.0.1
import { once } from "node:events";
import { done, equal, ok, test, throws } from "../check.mjs";
import { DROPS, fill, serve, serveOnce, serveRaw, textOf } from "../net/servers.mjs";

const bytes = (text) => new TextEncoder().encode(text);
const compress = (data, format) =>
  new Response(new Response(data).body.pipeThrough(new CompressionStream(format))).bytes();

/** Redirects as the query says, or else describes the request. */
async function mirror(request, response) {
  const { method, url, headers, socket } = request;
  const body = await textOf(request).catch(() => "");
  const query = new URL(url, "http://localhost").searchParams;
  if (query.has("status")) response.writeHead(Number(query.get("status")), { location: query.get("to") ?? url }).end();
  else response.end(JSON.stringify({ method, url, headers, body, port: socket.remotePort }));
}
const [here, there] = [await serve(mirror), await serve(mirror)];
const mirrored = async (path, init) => (await fetch(here.url + path, init)).json();
const replying = async (text) => fetch((await serveRaw((socket) => socket.end(text))).url);

await test("a request and its response", async () => {
  const response = await fetch(`${here.url}/é ?#hash`, { method: "POST", body: "é", headers: { X: "\xe9" } });
  equal([response.status, response.statusText, response.url], [200, "OK", `${here.url}/%C3%A9%20?`]);
  const { method, url, headers, body } = await response.json();
  equal([method, url, body, headers.x, headers["content-length"]], ["POST", "/%C3%A9%20?", "é", "\xe9", "2"]);
  await throws(() => response.headers.set("a", "b"), /immutable/);
  equal((await fetch(here.url, { method: "HEAD" })).body, null);
});

await test("a script has no say in where a request ends", async () => {
  const headers = { "content-length": "1", "transfer-encoding": "chunked", host: "other" };
  const seen = await mirrored("/", { method: "PUT", body: "abc", headers });
  equal([seen.body, seen.headers.host], ["abc", `127.0.0.1:${here.port}`]);
  const stream = (text) => ({ method: "PUT", body: ReadableStream.from([bytes(text)]), duplex: "half", headers });
  equal((await mirrored("/", stream("a"))).body, "a");
  for (const text of ["", "ab"]) {
    ok(/Content-Length/.test((await throws(() => mirrored("/", stream(text)), /fetch failed/)).cause.message));
  }
});

await test("a connection is used again, and replaced if it has gone stale", async () => {
  equal((await mirrored("/")).port, (await mirrored("/")).port);
  for (const drop of DROPS) {
    const { url, seen } = await serveOnce(drop);
    await Promise.all([fetch(url), fetch(url), fetch(url)]);
    equal((await fetch(url, { method: "PUT", body: "again" })).status, 204);
    equal(seen.filter((text) => text.endsWith("again")).length, 2);
    ok((await fetch(url, { method: "POST", body: "once" }).catch((error) => error)).status !== 204);
    equal(seen.filter((text) => text.endsWith("once")).length, 1);
  }
});

await test("a large batch shares a bounded number of connections", async () => {
  const all = await Promise.all(Array.from({ length: 1100 }, (_, i) => mirrored(`/${i}`)));
  ok(all.every(({ url }, i) => url === `/${i}`));
  ok(new Set(all.map(({ port }) => port)).size <= 1024);
});

await test("redirects", async () => {
  const post = { method: "POST", body: "b", headers: { authorization: "secret", cookie: "c" } };
  const changed = await mirrored("/?status=302&to=/next", post);
  equal([changed.method, changed.headers["content-type"], changed.headers.authorization], ["GET", undefined, "secret"]);
  const response = await fetch(`${here.url}/?status=307&to=${there.url}`, post);
  const { method, body, headers } = await response.json();
  equal([response.redirected, response.url, method, body], [true, `${there.url}/`, "POST", "b"]);
  equal([headers.authorization, headers.cookie], [undefined, undefined]);
  equal((await fetch(`${here.url}/?status=301`, { redirect: "manual" })).status, 301);
  const why = async (...args) => (await throws(() => mirrored(...args), /fetch failed/)).cause.message;
  ok(/more than 20/.test(await why("/?status=301")));
  ok(/redirect: "error"/.test(await why("/?status=301", { redirect: "error" })));
  ok(/no HTTP URL/.test(await why(`/?status=301&to=${import.meta.url}`)));
  ok(/stream/.test(await why("/?status=307", { method: "PUT", body: ReadableStream.from([]), duplex: "half" })));
});

await test("both bodies stream at once", async () => {
  const { url } = await serve((request, response) => request.pipe(response));
  const { readable, writable } = new TransformStream();
  const writer = writable.getWriter();
  writer.write(bytes("one"));
  const reader = (await fetch(url, { method: "POST", body: readable, duplex: "half" })).body.getReader();
  equal((await reader.read()).value, bytes("one"));
  writer.write(bytes("two"));
  equal((await reader.read()).value, bytes("two"));
  writer.close();
  ok((await reader.read()).done);
});

await test("a response that nobody reads holds the server back", async () => {
  const { server, url } = await serve();
  const response = fetch(url);
  const [, sending] = await once(server, "request");
  const size = await fill(sending);
  sending.end();
  equal((await (await response).bytes()).length, size);
});

await test("a server that does not read holds the upload back, and an abort cancels it", async () => {
  const { server, url } = await serve();
  const controller = new AbortController();
  const reasons = [];
  let pulls = 0;
  const pull = (stream) => stream.enqueue(new Uint8Array(++pulls < 4000 ? 1 << 16 : -1));
  const body = new ReadableStream({ pull, cancel: (why) => reasons.push(why) });
  const response = fetch(url, { method: "PUT", body, duplex: "half", signal: controller.signal });
  await once(server, "request");
  for (let before = 0; before !== pulls; ) {
    before = pulls;
    for (let turn = 0; turn < 200; turn++) await new Promise(setImmediate);
  }
  controller.abort("enough");
  await throws(() => response, /^enough$/);
  equal(reasons, ["enough"]);
});

await test("aborting or cancelling a body closes the connection", async () => {
  const { server, url } = await serve((_, response) => response.write("some"));
  for (const aborts of [true, false]) {
    const controller = new AbortController();
    const [[, sending], response] = await Promise.all([once(server, "request"), fetch(url, controller)]);
    const closed = once(sending, "close");
    if (aborts) await throws(() => Promise.all([response.text(), controller.abort()]), /AbortError/);
    else await response.body.cancel();
    await closed;
  }
});

await test("compressed replies", async () => {
  const text = "text ".repeat(50000);
  const decoded = async (coding, body) => {
    const { url } = await serve((_, response) => response.setHeader("content-encoding", coding).end(body));
    return (await fetch(url)).text();
  };
  const gzip = await compress(text, "gzip");
  ok((await decoded("gzip", gzip)) === text);
  ok((await decoded("GZIP, br", await compress(gzip, "brotli"))) === text);
  for (const format of ["deflate", "deflate-raw"])
    ok((await decoded("deflate", await compress(text, format))) === text);
  equal([await decoded("gzip", ""), await decoded("unknown", "a")], ["", "a"]);
  await throws(() => decoded("gzip", gzip.subarray(0, 100)), /TypeError: terminated/);
  await throws(() => decoded("gzip", "nonsense"), /TypeError: terminated/);
  await throws(() => decoded("br,br,br,br,br,br", "a"), /fetch failed/);
});

await test("gzip members and padding, wherever the reply is split", async () => {
  const [one, two, none] = await Promise.all(["one ", "two", ""].map((text) => compress(text, "gzip")));
  const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
  // A block that is stored, whose first byte happens to be that of a zlib header.
  const stored = join([8, 3, 0, 0xfc, 0xff], "two", [1, 0, 0, 0xff, 0xff]);
  let sending;
  const { url } = await serve((request, response) => {
    sending = response.setHeader("content-encoding", request.headers.coding);
    response.flushHeaders();
  });
  const decoded = async (coding, body, at) => {
    const text = (await fetch(url, { headers: { coding } })).text();
    await new Promise((resolve) => sending.write(body.subarray(0, at), resolve));
    for (let turn = 0; turn < 2; turn++) await new Promise(setImmediate);
    sending.end(body.subarray(at));
    return text;
  };
  for (const [coding, body, expected] of [
    ["gzip", join(one, none, two), "one two"],
    ["x-gzip", join(one, two, [0, 0, 0], one), "one two"],
    ["gzip", join(two, "\r\n"), "two"],
    ["gzip", join(two, [0x1f]), "two"],
    ["deflate", join(await compress("two", "deflate"), [0, 0]), "two"],
    ["deflate", join(await compress("two", "deflate-raw"), "\n"), "two"],
    ["deflate", stored, "two"],
    ["br", join(await compress("two", "brotli"), [0]), "two"],
    ["gzip, identity, gzip", join(await compress(one, "gzip"), await compress(join(two, [0]), "gzip")), "one two"],
    ["deflate, gzip", none, ""],
  ]) {
    for (let at = 0; at <= body.length; at++) equal([at, await decoded(coding, body, at)], [at, expected]);
  }
  await throws(() => decoded("gzip", join(one, two.subarray(0, 12)), 0), /TypeError: terminated/);
  const strict = new Response(join(one, two)).body.pipeThrough(new DecompressionStream("gzip"));
  await throws(() => new Response(strict).text(), /more after the end/);
});

await test("an abort fails a body that has already arrived", async () => {
  for (const url of [here.url, "data:,text"]) {
    const controller = new AbortController();
    const response = await fetch(url, controller);
    controller.abort();
    await throws(() => response.text(), /AbortError/);
  }
});

await test("XMLHttpRequest reads text in the encoding that it is in", () => {
  const read = (type, content, override) => {
    const request = new XMLHttpRequest();
    const url = URL.createObjectURL(new Blob([new Uint8Array(content)], { type }));
    request.open("GET", url, false);
    URL.revokeObjectURL(url);
    if (override) request.overrideMimeType(override);
    request.send();
    return request.responseText;
  };
  equal(read("text/plain;charset=latin1", [0xe9]), "é");
  equal(read("text/plain;charset=latin1", [0xe9], "text/html"), "é");
  equal(read("text/plain;charset=latin1", [0xff, 0xfe, 0xe9, 0]), "é");
  equal(read("text/plain;charset=nonsense", [0xc3, 0xa9]), "é");
  equal(read("text/plain;charset=utf-8", [0x80], "text/plain;charset=x-user-defined"), "\uf780");
});

await test("odd replies are read, and broken ones give an error", async () => {
  equal(await (await replying("HTTP/1.1 100 Go\r\n\r\nHTTP/1.0 200 OK\r\n\r\nto the end")).text(), "to the end");
  const codeOf = async (text) => (await throws(() => replying(text), /TypeError: fetch failed/)).cause.code;
  equal(await codeOf(""), "ECONNRESET");
  equal(await codeOf("HTTP/1.1 200 OK\r\nA"), "ECONNRESET");
  equal(await codeOf("nonsense"), "HPE_INVALID_CONSTANT");
  equal(await codeOf(`HTTP/1.1 200 OK\r\n${"A: b\r\n".repeat(20000)}`), "HPE_HEADER_OVERFLOW");
  for (const rest of ["Content-Length: 9\r\n\r\nabc", "Transfer-Encoding: chunked\r\n\r\n1\r\na\r\nzz\r\n"]) {
    const response = await replying(`HTTP/1.1 200 OK\r\n${rest}`);
    await throws(() => response.text(), /TypeError: terminated/);
  }
});

await test("a reply that nobody asked for is not taken for the next one", async () => {
  const reply = (text) => `HTTP/1.1 200 OK\r\nContent-Length: ${text.length}\r\n\r\n${text}`;
  const { url } = await serveRaw((socket) => socket.write(reply("asked") + reply("extra")));
  for (let i = 0; i < 2; i++) equal(await (await fetch(url)).text(), "asked");
});

await test("XMLHttpRequest uses the network only asynchronously", async () => {
  const request = new XMLHttpRequest();
  request.open("POST", here.url);
  request.setRequestHeader("a", "b");
  request.send("body");
  await once(request, "load");
  const { headers, body } = JSON.parse(request.responseText);
  equal([headers.a, body], ["b", "body"]);
  request.open("POST", here.url);
  request.setRequestHeader("content-type", "multipart/form-data");
  request.send(new FormData());
  await once(request, "load");
  ok(JSON.parse(request.responseText).headers["content-type"].includes("boundary="));
  request.open("GET", here.url, false);
  await throws(() => request.send(), /NotSupportedError/);
});

done();
