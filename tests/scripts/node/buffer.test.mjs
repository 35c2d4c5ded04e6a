import { Buffer as Imported, isUtf8 } from "node:buffer";
import { StringDecoder } from "node:string_decoder";
import { inspect } from "node:util";
import { done, equal, ok, test, throws } from "../check.mjs";

const TEXT = "aé€😀";

await test("each encoding reads and writes", () => {
  const forms = { hex: "fbff61", base64: "+/9h", base64url: "-_9h", latin1: "ûÿa", BINARY: "ûÿa" };
  for (const [encoding, text] of Object.entries(forms)) {
    equal([...Buffer.from(text, encoding)], [0xfb, 0xff, 0x61]);
    equal(Buffer.of(0, 0xfb, 0xff, 0x61, 0).toString(encoding, 1, 4), text);
  }
  equal(Buffer.from(`\ufeff${TEXT}\ud800`).toString(), `\ufeff${TEXT}\ufffd`);
  equal(Buffer.concat([Buffer.of(0), Buffer.from(TEXT, "utf16le")]).toString("ucs2", 1), TEXT);
  equal(Buffer.of(0xe1).toString("ascii"), "a");
  equal([Buffer.byteLength(TEXT), isUtf8(Buffer.from(TEXT)), isUtf8(Buffer.of(0xff))], [10, true, false]);
});

await test("faulty base64 and hex give what Node.js gives", () => {
  equal(Buffer.from("a G\n!k_=ignored", "base64").toString(), "hi?");
  equal(Buffer.from("6869zz21", "hex").toString(), "hi");
  equal(Buffer.from("686", "hex").toString(), "h");
});

await test("write stops where the room ends", () => {
  const bytes = Buffer.alloc(4);
  equal([bytes.write(TEXT), bytes.write("YWJj", 2, "base64"), [...bytes]], [3, 2, [0x61, 0xc3, 0x61, 0x62]]);
});

await test("slices share memory, and copies do not", () => {
  const bytes = Buffer.from("abcd");
  const [slice, copy] = [bytes.slice(1, -1), Buffer.from(bytes)];
  bytes.fill("xy");
  equal([`${slice}`, `${copy}`, copy.buffer.byteLength], ["yx", "abcd", 4]);
  equal(`${Buffer.from(copy.buffer, 1, 2)}`, "bc");
  ok([slice, new Buffer("a"), bytes.map((byte) => byte)].every(Imported.isBuffer));
});

await test("it searches, compares, and has numbers", () => {
  const bytes = Buffer.from("abcabc");
  equal([bytes.indexOf("bc", 2), bytes.lastIndexOf("ab"), bytes.indexOf(99), bytes.includes("cb")], [4, 3, 2, false]);
  equal([Buffer.compare(Buffer.of(1), Buffer.of(200)), bytes.equals(Buffer.from("abcabc"))], [-1, true]);
  bytes.writeInt16BE(-2, 1);
  equal([bytes.readUInt16LE(1), inspect(bytes.subarray(0, 2))], [0xfeff, "<Buffer 61 ff>"]);
});

await test("mistakes have Node's codes, and a false length reaches no further", async () => {
  equal((await throws(() => Buffer.from(1), /must be a string/)).code, "ERR_INVALID_ARG_TYPE");
  equal((await throws(() => Buffer.from("", "utf9"), /utf9/)).code, "ERR_UNKNOWN_ENCODING");
  equal((await throws(() => Buffer.alloc(-1), /size/)).code, "ERR_OUT_OF_RANGE");
  const liar = Object.defineProperty(Buffer.from("ab"), "length", { value: 1e6 });
  equal([liar.toString(), liar.write("xyz")], ["ab", 2]);
});

await test("a StringDecoder keeps a character whole wherever it is cut", () => {
  for (const encoding of ["utf8", "utf16le", "base64", "hex"]) {
    const bytes = Buffer.from(TEXT, encoding === "utf16le" ? encoding : "utf8");
    const decoder = new StringDecoder(encoding);
    const parts = [...Array.from(bytes, (byte) => decoder.write(Uint8Array.of(byte))), decoder.end()];
    ok(parts.every((part) => part.isWellFormed()));
    equal(parts.join(""), bytes.toString(encoding));
  }
  equal(new StringDecoder().end(Buffer.of(0xe2, 0x82)), "\ufffd");
});

await test("floats have the bits that a DataView gives them", async () => {
  const bytes = Buffer.alloc(10);
  const view = new DataView(bytes.buffer);
  for (const value of [0.1, -0, 5e-324, 1e39, -Infinity, Number.NaN]) {
    equal(bytes.writeDoubleBE(value, 2), 10);
    equal([view.getFloat64(2), bytes.readDoubleBE(2), bytes.readDoubleLE()], [value, value, view.getFloat64(0, true)]);
    equal(bytes.writeFloatLE(value), 4);
    equal([view.getFloat32(0, true), bytes.readFloatLE(0)], [Math.fround(value), Math.fround(value)]);
  }
  for (const offset of [-1, 0.5, 3]) await throws(() => bytes.readDoubleLE(offset), /out of range/);
});

await test("a byte is found near and far, and long text is decoded as short text is", () => {
  const bytes = Buffer.alloc(3000, "a");
  for (const at of [2999, 33, 32, 31, 0]) {
    bytes[at] = 0xff;
    equal([bytes.indexOf(0xff), bytes.indexOf(0xff, at), bytes.indexOf(0xff, -1)], [at, at, 2999]);
  }
  equal([bytes.indexOf(1), bytes.indexOf(0xff, 3000), bytes.indexOf(0xff, Infinity)], [-1, -1, -1]);
  equal(bytes.toString("utf8", 33), `\ufffd${"a".repeat(2965)}\ufffd`);
  equal(Buffer.from(`\ufeff${TEXT.repeat(500)}`).toString(), `\ufeff${TEXT.repeat(500)}`);
});

done();
