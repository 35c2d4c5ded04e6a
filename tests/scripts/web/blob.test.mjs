import { done, equal, ok, once, startWorker, test, throws } from "../check.mjs";

const urlOf = (source) => URL.createObjectURL(new Blob([source], { type: "text/javascript" }));

await test("a blob copies its parts, and what it gives out", async () => {
  const part = Uint8Array.of(98, 99);
  const blob = new Blob(["a", part, new Blob(["é"]), 1], { type: "Text/Plain" });
  part.fill(0);
  (await blob.bytes()).fill(0);
  equal([blob.size, blob.type, await blob.text()], [6, "text/plain", "abcé1"]);
  equal(await blob.slice(1, -1).slice(1).text(), "cé");
  equal(await blob.slice(4, 2).text(), "");
});

await test("appending to a blob many times needs no deep stack", async () => {
  let blob = new Blob();
  for (let i = 0; i < 50000; i++) blob = new Blob([blob, `${i % 10}`]);
  equal(await blob.text(), "0123456789".repeat(5000));
});

await test("a blob streams in chunks, also into a reader's own buffer", async () => {
  const chunks = await Array.fromAsync(new Blob([new Uint8Array(200000).fill(7)]).stream());
  ok(chunks.length > 1);
  equal(await new Blob(chunks).bytes(), new Uint8Array(200000).fill(7));
  const reader = new Blob(["abc"]).stream().getReader({ mode: "byob" });
  equal((await reader.read(new Uint8Array(8))).value, Uint8Array.of(97, 98, 99));
  ok((await reader.read(new Uint8Array(8))).done);
});

await test("blobs and files reach a worker that has not used them", async () => {
  const worker = startWorker(() => addEventListener("message", ({ data }) => postMessage(data)));
  worker.postMessage([new File(["text"], "a.txt", { type: "a/b", lastModified: 5 }), new Blob(["abcd"]).slice(1, 3)]);
  const [file, blob] = (await once(worker, "message")).data;
  ok(file instanceof File && !(blob instanceof File));
  equal(
    [file.name, file.type, file.lastModified, await file.text(), await blob.text()],
    ["a.txt", "a/b", 5, "text", "bc"],
  );
  worker.terminate();
});

await test("a worker runs from a blob whose URL is revoked at once", async () => {
  for (const type of ["classic", "module"]) {
    const url = urlOf("postMessage(location.href)");
    const worker = new Worker(url, { type });
    URL.revokeObjectURL(url);
    equal((await once(worker, "message")).data, url);
  }
});

await test("a blob can be imported, as a module or a script", async () => {
  equal((await import(urlOf("export default 'module'"))).default, "module");
  importScripts(urlOf("var fromBlob = 'script'"));
  equal(globalThis.fromBlob, "script");
});

await test("a worker from a revoked URL fires an error", async () => {
  const url = urlOf("");
  URL.revokeObjectURL(url);
  const worker = new Worker(url);
  worker.onerror = (event) => event.preventDefault();
  ok(/revoked/.test((await once(worker, "error")).message));
  equal((await worker.closed).reason, "error");
  await throws(() => URL.createObjectURL("text"), /needs a Blob/);
});

await test("a worker from a blob is told why a relative URL fails", async () => {
  const worker = new Worker(urlOf(`try { new Worker("./a.js") } catch (error) { postMessage(error.message) }`));
  ok(/only a script that is a file/.test((await once(worker, "message")).data));
});

await test("a FileReader fires its events in order", async () => {
  const reader = new FileReader();
  const seen = [];
  for (const type of ["loadstart", "progress", "load"]) reader.addEventListener(type, () => seen.push(type));
  reader.readAsText(new Blob([Uint8Array.of(0x80)], { type: "text/plain; charset=windows-1252" }));
  await once(reader, "loadend");
  equal([seen, reader.result], [["loadstart", "progress", "load"], "€"]);
  reader.readAsDataURL(new Blob(["hi"]));
  await once(reader, "loadend");
  equal(reader.result, "data:application/octet-stream;base64,aGk=");
});

done();
