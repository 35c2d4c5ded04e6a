// The reader and the writer by themselves, against V8's.
import assert from "node:assert/strict";
import { test } from "node:test";
import v8 from "node:v8";
import vm from "node:vm";
import { seeded } from "../../../tests/scripts/random.mjs";
import { describe, generate } from "../../../tests/scripts/random_values.mjs";
import { decode } from "../dist/decode.js";
import { encode } from "../dist/encode.js";
import { native } from "../dist/native.js";

const write = (value) => native.writeClone(encode(value, Infinity));
const read = (clone) => decode(native.readClone(clone));
const crafted = (body) => Buffer.from(`\xff\x0f${body}`, "latin1");
const refusal = (message) => ({ name: "DataCloneError", message });

function v8Write(value) {
  const serializer = new v8.Serializer();
  serializer.writeHeader();
  serializer.writeValue(value);
  return serializer.releaseBuffer();
}

function v8Read(clone) {
  const deserializer = new v8.Deserializer(clone);
  deserializer.readHeader();
  return deserializer.readValue();
}

// Sandboxes have the V8 of Node.js 26. Older ones order an error's fields in another way.
const isSameV8 = Number.parseInt(process.versions.v8, 10) >= 14;
const ways = {
  "our writer and our reader": (value) => read(write(value)),
  ...(isSameV8 && {
    "our writer and V8's reader": (value) => v8Read(write(value)),
    "V8's writer and our reader": (value) => read(v8Write(value)),
  }),
};
const seeds = Number(process.env.SEEDS ?? 400);
const random = (seed, quirks, isForHost = true) => generate(seed, quirks, { hasDomExceptions: false, isForHost });

for (const [way, clone] of Object.entries(ways)) {
  test(`random values survive ${way}`, () => {
    const isOurs = way.startsWith("our");
    for (let seed = 1; seed <= seeds; seed++) {
      assert.deepEqual(
        describe(clone(random(seed, seed % 2 === 0, isOurs))),
        describe(random(seed, false, isOurs)),
        `seed ${seed}`,
      );
    }
  });

  test(`large and odd values survive ${way}`, () => {
    const loop = Object.assign(new TypeError(), { stack: "TypeError" });
    loop.cause = { loop };
    const long = Array.from({ length: 5000 }, (_, i) => ({ i, name: `row ${i}`, wide: `漢${i}` }));
    const named = Object.assign(new Array(100).fill(1), { name: "x more items ]" });
    const huge = "é".repeat(100_000);
    const values = [loop, long, named, huge, `${huge}\ud800`, { [huge]: Object(huge) }, -(7n ** 100_000n)];
    values.push(Object.assign(new Error(huge), { stack: `Error: ${huge}` }), new RegExp(huge));
    values.push(new Float64Array(10_000).fill(0.5), Object.assign([], { 4294967294: 1 }), { 4294967294: 1, 900: 2 });
    assert.deepEqual(describe(clone(values)), describe(values));
  });

  test(`a view still follows its resizable buffer after ${way}`, () => {
    const buffer = new ArrayBuffer(4, { maxByteLength: 16 });
    const [tracking, fixed] = clone([new Uint16Array(buffer), new Uint16Array(buffer, 0, 2)]);
    tracking.buffer.resize(16);
    assert.deepEqual([tracking.length, fixed.length], [8, 2]);
  });
}

test("a Buffer goes without the rest of its pool", () => {
  const pooled = Buffer.from("abc");
  const [first, second] = read(write([pooled, pooled]));
  assert.deepEqual(first, pooled);
  assert.equal(first.buffer.byteLength, 3);
  assert.equal(first, second);
});

test("what cannot be cloned is named", () => {
  const detached = new ArrayBuffer(1);
  structuredClone(detached, { transfer: [detached] });
  const cases = [
    [function lookup() {}, /function lookup/],
    [Symbol("s"), /Symbol\(s\)/],
    [Object(Symbol("s")), /Symbol\(s\)/],
    [Promise.resolve(), /Promise/],
    [new WeakMap(), /WeakMap/],
    [new URLSearchParams(), /URLSearchParams/],
    [[].values(), /Array Iterator/],
    [new Proxy({}, {}), /Proxy/],
    [new Uint8Array(new SharedArrayBuffer(1)), /SharedArrayBuffer/],
    [detached, /detached/],
  ];
  for (const [value, message] of cases) {
    assert.throws(() => write({ value }), refusal(message));
    assert.throws(() => write({ value }), refusal(/ \(at value\)$/));
  }
});

test("a getter may clone something else meanwhile", () => {
  const value = {
    a: "before",
    get b() {
      return read(write({ inner: "value" }));
    },
  };
  assert.deepEqual(read(write(value)), { a: "before", b: { inner: "value" } });
});

test("depth is limited both ways", () => {
  const nested = (depth) => JSON.parse(`${"[".repeat(depth)}${"]".repeat(depth)}`);
  assert.deepEqual(read(write(nested(1000))), nested(1000));
  assert.throws(() => write(nested(1001)), refusal(/1000 deep/));
  assert.throws(() => read(crafted("A\x01".repeat(1e6))), refusal(/1000 deep/));
});

test("no key sets a prototype or runs a setter", () => {
  Object.defineProperty(Object.prototype, "trap", { set: assert.fail, configurable: true });
  try {
    for (const text of ['o"\x09__proto__o{\0"\x04trapT{\x02', 'A\0"\x09__proto__o{\0"\x04trapT$\x02\0']) {
      const value = read(crafted(text));
      assert.deepEqual(Object.keys(value), ["__proto__", "trap"]);
      assert.equal(Object.getPrototypeOf(value), value.constructor.prototype);
    }
  } finally {
    delete Object.prototype.trap;
  }
  assert.throws(() => read(crafted('A\0"\x06lengthI\x02$\x01\0')), refusal(/malformed/));
});

test("a small clone cannot take much memory", () => {
  const many = (item, count) => {
    const length = String.fromCharCode((count & 127) | 128, ((count >> 7) & 127) | 128, count >> 14);
    return crafted(`A${length}${item.repeat(count)}$\0${length}`);
  };
  for (const item of ["B\0", "r.", "~\0\xff\xff\xff\xff\x0f", 'R"\x0d\\p{RGI_Emoji}\x80\x02']) {
    assert.throws(() => read(many(item, 1_000_000 + (item.length < 3) * 1e6)), /MB in the host|larger than/);
  }
  // V8 would give each of these 8 kB or more.
  for (const item of ["oI\xd0\x0fT{\x01", "a\xe8\x07I\xce\x0fT@\x01\xe8\x07", "a\x80\x80\x40@\0\x80\x80\x40"]) {
    const before = process.memoryUsage().heapUsed;
    const value = read(many(item, 20_000));
    assert.ok(process.memoryUsage().heapUsed - before < 2000 * value.length);
  }
});

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const withKeys = (count, key) => Object.fromEntries(times(count, (i) => [key(i), null]));
const kinds = {
  fractions: (i) => (i % 2 === 0 ? i + 0.5 : null),
  strings: (i) => `s${i}`,
  "wide strings": (i) => `漢${i}`,
  BigInts: (i) => BigInt(i),
  "empty objects": () => ({}),
  "objects of one shape": () => withKeys(5, (k) => `k${k}`),
  "objects with keys of their own": (i) => withKeys(3, (k) => `k${k}_${i}`),
  "objects that differ in a late key": (i) => withKeys(16, (k) => (k < 15 ? `k${k}` : `k${i}`)),
  "objects with many keys": () => withKeys(23, (k) => `k${k}`),
  "objects with an index": () => ({ 16: null }),
  "objects with a large index": () => ({ 1000: null }),
  "empty arrays": () => [],
  "short arrays": () => [null],
  "longer arrays": () => times(18, () => null),
  "arrays with holes": () => Object.assign([], { 16: null, 33: null }),
  "sparse arrays": () =>
    Object.assign(
      [],
      withKeys(23, (k) => 100 + k),
    ),
  "arrays with a property": (i) => Object.assign([], { [`k${i}`]: null }),
  "empty Maps": () => new Map(),
  Maps: () => new Map(times(17, (k) => [k, k])),
  "empty Sets": () => new Set(),
  Sets: () => new Set(times(17, (k) => k)),
  errors: () => new Error("", { cause: null }),
  RegExps: (i) => new RegExp(`${i}`),
  Dates: () => new Date(1e12),
  "boxed values": () => Object(0.5),
  ArrayBuffers: () => new ArrayBuffer(1),
  views: () => new Int8Array(1),
  Buffers: () => Buffer.alloc(1),
};
v8.setFlagsFromString("--expose-gc");
const collect = vm.runInNewContext("gc");

function heapBytes() {
  collect();
  return process.memoryUsage().heapUsed;
}

function bytesFreedWith(holder) {
  const before = heapBytes();
  holder.pop();
  return before - heapBytes();
}

for (const [kind, make] of Object.entries(kinds)) {
  test(`the estimate covers the memory of ${kind}`, () => {
    const count = 5000;
    // A resizable buffer is charged a sixteenth of its largest size, and uses up all of the 256 MB but `room`.
    const cloneWith = (room) =>
      write([new ArrayBuffer(0, { maxByteLength: 16 * (2 ** 28 - 2 ** 16 - room) }), times(count, make)]);
    const clone = cloneWith(2 ** 26);
    // Other garbage, and code that is compiled or dropped, spoil some tries, so this takes the median.
    const [, , taken] = times(5, () => bytesFreedWith([read(clone)])).sort((a, b) => a - b);
    assert.throws(
      () => native.readClone(cloneWith(Math.floor(0.9 * taken))),
      /MB in the host/,
      `${taken / count} bytes each`,
    );
  });
}

test("keys that were chosen to collide are given up on", () => {
  // V8 hashes only the lowest 64 bits of a BigInt. As an array these are cheap, and the tags then make it a Set.
  const array = write(Array.from({ length: 2 ** 18 }, (_, i) => BigInt(i + 1) << 64n)).toString("latin1");
  const set = crafted(`'${array.slice(6, -5)},\x80\x80\x10`);
  assert.throws(() => read(set), refusal(/takes too long/));
});

test("a damaged clone gives a value or an error", () => {
  let refused = 0;
  for (let seed = 1; seed <= seeds; seed++) {
    const { below } = seeded(seed);
    const clone = write(random(seed, false));
    for (let i = 0; i < 5; i++) {
      clone[below(clone.length)] = below(256);
      try {
        read(clone);
      } catch (error) {
        assert.match(error.name, /DataCloneError|SyntaxError/, `seed ${seed}`);
        refused++;
      }
    }
  }
  assert.ok(refused > seeds);
});
