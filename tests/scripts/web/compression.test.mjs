// options: --memory 100M
import { done, equal, ok, test, throws } from "../check.mjs";

const FORMATS = ["gzip", "deflate", "deflate-raw", "brotli"];
const TEXT = "hello, hello, hello";

/** TEXT, as Node.js compresses it. */
const KNOWN = {
  gzip: "1f8b0800000000000003cb48cdc9c9d751c840a2009fa1ca0913000000",
  deflate: "789ccb48cdc9c9d751c840a200442806d5",
  "deflate-raw": "cb48cdc9c9d751c840a200",
  brotli: "1b1200f88d946ede44095286966c2c6f114f24d07100",
};

async function through(chunks, transform) {
  return new Blob(await Array.fromAsync(ReadableStream.from(chunks).pipeThrough(transform))).bytes();
}

await test("known data decompresses, also a byte at a time", async () => {
  for (const format of FORMATS) {
    const single = Array.from(Uint8Array.fromHex(KNOWN[format]), (byte) => Uint8Array.of(byte));
    equal(new TextDecoder().decode(await through(single, new DecompressionStream(format))), TEXT);
  }
});

await test("data goes there and back, at sizes around a step's", async () => {
  for (const format of FORMATS) {
    for (const size of [0, 1, 65535, 65536, 65537, 400000]) {
      let seed = size;
      const data = new Uint8Array(size).map(() => {
        seed = (Math.imul(seed, 1664525) + 1013904223) | 0;
        return seed >>> 24;
      });
      const packed = await through([data], new CompressionStream(format));
      equal((await through([packed], new DecompressionStream(format))).toHex(), data.toHex());
    }
  }
});

await test("bad data is a TypeError that says what is wrong", async () => {
  for (const format of FORMATS) {
    const good = Uint8Array.fromHex(KNOWN[format]);
    await throws(() => through([good.slice(0, -1)], new DecompressionStream(format)), /TypeError.*cut short/);
    await throws(() => through([good, good], new DecompressionStream(format)), /TypeError.*more after the end/);
    await throws(() => through([new Uint8Array(9).fill(255)], new DecompressionStream(format)), /TypeError/);
  }
  await throws(() => through(["text"], new CompressionStream("gzip")), /TypeError: A chunk must be/);
  await throws(() => new CompressionStream("zip"), /TypeError: The format must be/);
});

await test("a small input can be written before anything reads", async () => {
  const { readable, writable } = new CompressionStream("gzip");
  const writer = writable.getWriter();
  await writer.write(Uint8Array.of(1));
  await writer.close();
  equal(await through(readable, new DecompressionStream("gzip")), Uint8Array.of(1));
});

await test("one chunk that expands past the memory limit waits for its reader, and can be given up", async () => {
  const bomb = await through(Array(150).fill(new Uint8Array(1 << 20)), new CompressionStream("brotli"));
  ok(bomb.length < 10000);
  for (const side of ["reader", "writer"]) {
    const { readable, writable } = new DecompressionStream("brotli");
    const [reader, writer] = [readable.getReader(), writable.getWriter()];
    const written = writer.write(bomb);
    equal((await reader.read()).value.length, 65536);
    (side === "reader" ? reader.cancel("enough") : writer.abort("enough")).catch(() => {});
    await throws(() => written, /enough/);
  }
});

await test("abandoned streams are collected", async () => {
  for (let i = 0; i < 1000; i++) ok(await new CompressionStream("gzip").readable);
});

done();
