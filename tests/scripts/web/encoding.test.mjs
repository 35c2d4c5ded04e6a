import { done, equal, ok, test, throws } from "../check.mjs";

const bytes = (hex) => Uint8Array.fromHex(hex.replaceAll(" ", ""));

/** Decodes one byte at a time. */
function trickle(label, input) {
  const decoder = new TextDecoder(label);
  return [...input].map((byte) => decoder.decode(Uint8Array.of(byte), { stream: true })).join("") + decoder.decode();
}

await test("text of each width and length goes there and back", () => {
  for (const unit of ["a", "é", "€", "😀", "aé€😀"]) {
    for (const count of [0, 1, 16, 64, 65, 5000]) {
      const text = unit.repeat(count);
      const encoded = new TextEncoder().encode(text);
      equal(encoded.length, encodeURIComponent(text).replace(/%../g, "x").length);
      equal(new TextDecoder().decode(encoded), text);
    }
  }
});

await test("a lone surrogate is encoded as U+FFFD", () => {
  equal(new TextEncoder().encode("a\ud800b\udc00"), bytes("61 efbfbd 62 efbfbd"));
  equal(new TextEncoder().encode(`${"€".repeat(500)}\ud800`).slice(-6), bytes("e282ac efbfbd"));
});

await test("encodeInto writes only whole characters, and only inside its view", () => {
  const expected = [
    [0, 0],
    [1, 1],
    [1, 1],
    [2, 3],
    [2, 3],
    [2, 3],
    [2, 3],
    [4, 7],
    [4, 7],
  ];
  expected.forEach(([read, written], room) => {
    const memory = new Uint8Array(12);
    equal(new TextEncoder().encodeInto("aé😀", memory.subarray(1, 1 + room)), { read, written });
    ok(memory[0] === 0 && memory.subarray(1 + written).every((byte) => byte === 0));
  });
});

await test("each decoder gives the same text whole and byte by byte", () => {
  for (const [label, hex, text] of [
    ["utf-8", "efbbbf f09f9880 efbbbf", "😀\ufeff"],
    ["utf-8", "e080 eda0 f490 c2 41 f09f", "\ufffd\ufffd\ufffd\ufffd\ufffd\ufffd\ufffdA\ufffd"],
    ["utf-16", "fffe 3dd800de 00d8 4100 41", "😀\ufffdA\ufffd"],
    ["utf-16be", "feff d83dde00 dc00", "😀\ufffd"],
    [" Latin1\n", "80 81 e9", "€\x81é"],
    ["koi8-u", "ae be c1", "ўЎа"],
    ["iso-8859-16", "a4 aa ff", "€Șÿ"],
    ["iso-8859-3", "a5", "\ufffd"],
    ["x-user-defined", "41 80", "A\uf780"],
    ["gbk", "d6d0 80 90308130 8128 8130", "中€𐀀\ufffd(\ufffd"],
    ["big5", "8e69 a3c0 f9fe", "\u7bb8\u2400\uffed"],
    ["big5", "a4a4 8862 8130", "中Ê\u0304\ufffd0"],
    ["euc-kr", "c7d1 8141", "한갂"],
    ["sjis", "93fa b1 8740 a0", "日ｱ①\ufffd"],
    ["euc-jp", "c6fc 8eb1 8fb0a1 ada1", "日ｱ丂①"],
    ["iso-2022-jp", "1b2442 467c 1b284a 5c 1b2842 1b2842 41", "日¥\ufffdA"],
  ]) {
    equal([label, new TextDecoder(label).decode(bytes(hex))], [label, text]);
    equal([label, trickle(label, bytes(hex))], [label, text]);
  }
});

await test("fatal, ignoreBOM and unknown labels", async () => {
  await throws(() => new TextDecoder("utf-8", { fatal: true }).decode(bytes("c0")), /TypeError.*not valid utf-8/);
  await throws(() => new TextDecoder("sjis", { fatal: true }).decode(bytes("93")), /TypeError.*shift_jis/);
  equal(new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes("efbbbf")), "\ufeff");
  for (const label of ["utf-7", "replacement", "", "\u212Aoi8-r"])
    await throws(() => new TextDecoder(label), /RangeError/);
});

await test("any view or buffer can be decoded, and nothing else", async () => {
  const shared = new SharedArrayBuffer(4);
  new Uint8Array(shared).set(bytes("61626364"));
  equal(new TextDecoder().decode(shared), "abcd");
  equal(new TextDecoder().decode(new DataView(shared, 1, 2)), "bc");
  const view = new DataView(new ArrayBuffer(4));
  view.buffer.transfer();
  equal(new TextDecoder().decode(view), "");
  await throws(() => new TextDecoder().decode("abc"), /TypeError: The input must be an ArrayBuffer/);
});

await test("atob and btoa, with the vectors of RFC 4648", async () => {
  ["", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"].forEach((encoded, length) => {
    equal(btoa("foobar".slice(0, length)), encoded);
    equal(atob(encoded), "foobar".slice(0, length));
  });
  equal(atob(" Zm\n9vYg "), "foob");
  equal(atob(btoa("\xff\0".repeat(9000))), "\xff\0".repeat(9000));
  for (const bad of ["Z", "Zg=", "Z-_g", "Zg==Zg==", "€"]) await throws(() => atob(bad), /InvalidCharacterError/);
  await throws(() => btoa("€"), /InvalidCharacterError/);
});

await test("the encoder streams join what chunks split", async () => {
  const stream = ReadableStream.from(["a\ud83d", "\ude00", "", "\ud83d"]).pipeThrough(new TextEncoderStream());
  const single = (await Array.fromAsync(stream)).flatMap((chunk) => [...chunk].map((byte) => Uint8Array.of(byte)));
  equal(await Array.fromAsync(ReadableStream.from(single).pipeThrough(new TextDecoderStream())), ["a", "😀", "\ufffd"]);
});

done();
