import { done, equal, ok, once, test, throws } from "../check.mjs";

const bytes = (text) => new TextEncoder().encode(text);
const streamOf = (...chunks) => ReadableStream.from(chunks);

await test("headers are sorted and combined, except for cookies that are set", () => {
  const headers = new Headers([
    ["B", " 1 "],
    ["a", "x"],
    ["b", "2"],
    ["Set-Cookie", "c"],
    ["set-cookie", "d"],
  ]);
  equal([...headers].join("|"), "a,x|b,1, 2|set-cookie,c|set-cookie,d");
  equal([headers.get("SET-COOKIE"), headers.getSetCookie(), headers.get("z")], ["c, d", ["c", "d"], null]);
  const copy = new Headers(headers);
  copy.append("a", "y");
  copy.delete("b");
  equal([headers.get("a"), headers.has("b"), [...copy.values()][0]], ["x", true, "x, y"]);
  equal(`${headers.keys()}`, "[object Headers Iterator]");
});

await test("text that could split a header is refused", async () => {
  for (const value of ["a\r\nb: c", "a\nb", "a\0", "\u010a"])
    await throws(() => new Headers({ a: value }), /TypeError/);
  for (const name of ["", "a b", "a:", "é"]) await throws(() => new Headers().set(name, "v"), /valid header name/);
  for (const method of ["GET /", "connect"]) await throws(() => new Request("data:,", { method }), /method/);
  await throws(() => new Response("", { statusText: "a\nb" }), /statusText/);
});

await test("each kind of body has its type and bytes", async () => {
  const kinds = [
    ["é", "text/plain;charset=UTF-8", "é"],
    [bytes("abc").subarray(1), null, "bc"],
    [bytes("abc").buffer, null, "abc"],
    [new Blob(["b"], { type: "a/b" }), "a/b", "b"],
    [new URLSearchParams({ a: "b c" }), "application/x-www-form-urlencoded;charset=UTF-8", "a=b+c"],
    [streamOf(bytes("\ufeffa"), bytes(""), bytes("b")), null, "ab"],
    [null, null, ""],
  ];
  for (const [body, type, text] of kinds) {
    const response = new Response(body);
    equal([response.headers.get("content-type"), await response.text()], [type, text]);
  }
  await throws(() => new Response(streamOf("text")).text(), /Uint8Array/);
  equal((await new Response("", { headers: { "content-type": 'A/B; X="y"' } }).blob()).type, "a/b;x=y");
});

await test("a body is read once, and a clone has its own", async () => {
  for (const body of ["ab", bytes("ab"), streamOf(bytes("ab"))]) {
    const response = new Response(body);
    const clone = response.clone();
    (await response.bytes()).fill(0);
    equal([response.bodyUsed, response.body.locked, clone.bodyUsed], [true, true, false]);
    await throws(() => response.text(), /already been read/);
    await throws(() => response.clone(), /already been read/);
    equal(await Array.fromAsync(clone.body), [bytes("ab")]);
    ok(clone.bodyUsed);
  }
  const locked = new Response("a");
  locked.body.getReader();
  await throws(() => locked.text(), /locked/);
});

await test("a request takes over from another", async () => {
  const controller = new AbortController();
  const init = { method: "post", body: streamOf(bytes("b")), duplex: "half", redirect: "manual" };
  const first = new Request("other.js#h", { ...init, signal: controller.signal });
  const second = new Request(first, { headers: { a: "b" } });
  equal([second.url, second.method, second.redirect], [new URL("other.js#h", location).href, "POST", "manual"]);
  equal([first.bodyUsed, await second.text(), first.headers.has("a")], [true, "b", false]);
  controller.abort("why");
  equal(second.signal.reason, "why");
  await throws(() => new Request("a", { body: "b" }), /GET request cannot have a body/);
  await throws(() => new Request("a", { method: "PUT", body: streamOf() }), /duplex/);
  await throws(() => new Request("http://a:b@localhost/"), /password/);
});

await test("the static responses", async () => {
  const json = Response.json({ a: 1 }, { status: 404 });
  equal([json.ok, json.headers.get("content-type"), await json.json()], [false, "application/json", { a: 1 }]);
  equal(Response.redirect("http://localhost", 307).headers.get("location"), "http://localhost/");
  await throws(() => Response.error().headers.set("a", "b"), /immutable/);
  await throws(() => new Response("", { status: 99 }), /RangeError/);
  await throws(() => new Response("", { status: 204 }), /cannot have a body/);
});

await test("a form survives multipart encoding", async () => {
  const content = Uint8Array.of(13, 10, 45, 45, 0, 255);
  const form = new FormData();
  form.append("a", "old");
  form.append('q"\n', "é\nb");
  form.append("file", new Blob([content], { type: "a/b" }), 'é".bin');
  form.append("a", "older");
  form.set("a", "");
  const read = await new Response(form).formData();
  equal([[...read.keys()], read.get("a"), read.get('q"\r\n')], [["a", 'q"\r\n', "file"], "", "é\r\nb"]);
  equal([read.get("file").name, read.get("file").type, await read.get("file").bytes()], ['é".bin', "a/b", content]);
  equal([...(await new Response(new FormData()).formData())], []);
  equal([...(await new Response(new URLSearchParams("a=1&a=2")).formData()).values()], ["1", "2"]);
});

await test("a malformed form says what is wrong", async () => {
  const parse = (body, type = "multipart/form-data; boundary=b") =>
    new Response(body, { headers: { "content-type": type } }).formData();
  await throws(() => parse("--b\r\nContent-Disposition: form-data; name=a\r\n\r\nv"), /ends before/);
  await throws(() => parse("--b\r\n\r\nv\r\n--b--"), /no name/);
  await throws(() => parse("", "multipart/form-data"), /no boundary/);
  await throws(() => parse("", "text/plain"), /Content-Type/);
});

await test("data: URLs", async () => {
  const read = async (url) => {
    const response = await fetch(url);
    return [response.headers.get("content-type"), [...(await response.bytes())]];
  };
  equal(await read("data:,%ff%z#no"), ["text/plain;charset=US-ASCII", [255, 37, 122]]);
  equal(await read("data:A/B;c=d; base64,/w %3D="), ["a/b;c=d", [255]]);
  await throws(() => fetch("data:;base64,!"), /TypeError: fetch failed/);
  await throws(() => fetch("data:,", { signal: AbortSignal.abort() }), /AbortError/);
});

await test("blob: URLs", async () => {
  const url = URL.createObjectURL(new Blob(["abcdef"], { type: "a/b" }));
  const part = await fetch(url, { headers: { range: "bytes=-2" } });
  equal([part.status, part.headers.get("content-range"), await part.text()], [206, "bytes 4-5/6", "ef"]);
  const request = new Request(url);
  URL.revokeObjectURL(url);
  equal(await (await fetch(request)).text(), "abcdef");
  await throws(() => fetch(url), /TypeError/);
});

await test("files that may be imported", async () => {
  const response = await fetch("../check.mjs");
  equal([response.url, response.headers.get("content-type")], [import.meta.resolve("../check.mjs"), "text/javascript"]);
  ok((await response.text()).includes("export function done"));
  equal((await throws(() => fetch("absent.wasm"), /fetch failed/)).cause.code, "ENOENT");
  await throws(() => fetch("../../README.md"), /NotAllowedError.*--imports/);
});

await test("integrity", async () => {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-384", bytes("a"))).toBase64();
  equal(await (await fetch("data:,a", { integrity: `sha256-weaker sha384-${digest}` })).text(), "a");
  await throws(() => fetch("data:,b", { integrity: `sha384-${digest}` }), /fetch failed/);
});

await test("WebAssembly from a response", async () => {
  const { instance } = await WebAssembly.instantiateStreaming(fetch("data:application/wasm;base64,AGFzbQEAAAA="));
  ok(instance instanceof WebAssembly.Instance);
  await throws(() => WebAssembly.compileStreaming(fetch("data:,")), /application\/wasm/);
});

await test("XMLHttpRequest", async () => {
  const request = new XMLHttpRequest();
  const url = URL.createObjectURL(new Blob(["ab"]));
  request.open("GET", url, false);
  URL.revokeObjectURL(url);
  request.responseType = "arraybuffer";
  request.send(null);
  equal([request.status, request.response], [200, bytes("ab").buffer]);
  request.open("GET", "absent.wasm", false);
  await throws(() => request.send(), /NetworkError/);

  const states = [];
  request.open("GET", "data:a/b,[1]");
  request.responseType = "json";
  request.onreadystatechange = () => states.push(request.readyState);
  request.send();
  await once(request, "load");
  equal([states, request.response, request.getResponseHeader("Content-Type")], [[2, 3, 4], [1], "a/b"]);
  request.open("GET", "absent.wasm");
  request.send();
  await once(request, "error");
  equal([request.status, request.response], [0, null]);
});

done();
