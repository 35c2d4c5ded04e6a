// Ordinary data is cloned without V8's serializer. The result must be what V8 would have given.
import { done, equal, ok, once, range, startWorker, test } from "../check.mjs";
import { describe, generate } from "../random_values.mjs";

/** Neither our writer nor our reader takes a boxed value. */
const cloneByV8 = (value) => structuredClone([Object(0), value])[1];

const echo = startWorker(() => {
  self.onmessage = ({ data }) => postMessage(data);
});

async function throughWorker(value, transfer) {
  echo.postMessage(value, transfer);
  return (await once(echo, "message")).data;
}

const ways = {
  "a tape": structuredClone,
  "V8's writer and our reader": (value) =>
    structuredClone(Object.defineProperty({}, "it", { get: () => value, enumerable: true })).it,
  "a worker and back": throughWorker,
};

function expectSame(actual, expected, label) {
  const lines = describe(actual);
  for (const [i, line] of describe(expected).entries()) {
    if (lines[i] !== line) equal({ label, line: lines[i] }, { label, line });
  }
}

async function expectEachWay(value, label) {
  const expected = cloneByV8(value);
  for (const [way, clone] of Object.entries(ways)) expectSame(await clone(value), expected, `${label}, by ${way}`);
}

/** Young garbage, and now and then enough outside the heap for a full collection. */
function litter(seed) {
  range(500).map((i) => [i]);
  if (seed % 40 === 0) range(4).map(() => new ArrayBuffer(2 ** 24));
}

/** Gives its fields other kinds of value, so that V8 replaces and widens their hidden classes. */
function disturb(value, seed) {
  for (const object of [value, ...Object.values(value ?? {})].slice(0, 20)) {
    if (object?.constructor !== Object) continue;
    for (const key of Object.keys(object)) Reflect.set(object, key, [1, 0.5, "text", {}][(seed + key.length) % 4]);
  }
}

await test("random values equal V8's clones, with collections and changes of shape in between", async () => {
  let earlier;
  for (let seed = 1; seed <= Number(process.argv[2] ?? 250); seed++) {
    const value = generate(seed, seed % 2 === 0, { isOrdinary: true });
    await expectEachWay(value, `seed ${seed}`);
    litter(seed);
    if (earlier) expectSame(...earlier, `seed ${seed - 1}, later`);
    earlier = [structuredClone(value), cloneByV8(value)];
    disturb(structuredClone(value), seed);
  }
});

await test("a value is whole although collections come while it is made", async () => {
  const root = { rows: [], index: new Map() };
  for (const id of range(30_000)) {
    const row = { root, id, share: id % 3 ? id : id / 7, name: `row ${id}`, list: [id, `${id}`] };
    row.list.push(row);
    root.rows.push(row);
    root.index.set(row.name, row);
  }
  for (const clone of Object.values(ways)) {
    const copy = await clone(root);
    for (const [id, row] of copy.rows.entries()) {
      ok(row.root === copy && row.share === root.rows[id].share && copy.index.get(`row ${id}`) === row);
      ok(row.list[1] === `${id}` && row.list[2] === row);
    }
    equal(copy.rows.length, 30_000);
  }
});

await test("no two objects share a number", () => {
  const points = structuredClone(range(200).map((i) => ({ across: i % 2 ? 0.5 : 1, down: 0.5 })));
  for (const point of points) point.across += 0.25;
  equal(points.slice(-2), [
    { across: 1.25, down: 0.5 },
    { across: 0.75, down: 0.5 },
  ]);
});

await test("dates know their parts, also in optimised code", () => {
  const dates = structuredClone(range(100).map((i) => new Date(2000 + i, 5)));
  let sum = 0;
  for (let i = 0; i < 1e6; i++) sum += dates[i % 100].getFullYear() - 2000;
  equal(sum, 49.5e6);
});

await test("containers that hold themselves", async () => {
  const [array, map, set, wide] = [[1], new Map(), new Set(), Object.fromEntries(range(200).map((i) => [`k${i}`, i]))];
  array.push(array, new Set([array]));
  array.length += 2;
  array.name = array;
  map.set(map, map).set(0.5, set);
  set.add(set).add(null);
  wide.self = wide[7] = wide;
  await expectEachWay([array, map, set, wide], "cycles");
});

await test("one string as the key of several collections", async () => {
  const key = ["a key", "that is made"].join(" ");
  const tables = range(40).flatMap(() => [new Set([0.5, key]), new Map([[key, key]])]);
  await expectEachWay([range(20).map(String), key, tables], "keys");
});

await test("arrays of each kind", async () => {
  const withHole = (array) => delete array[1] && array;
  const withUndefined = withHole([0.5, 1, 2]);
  withUndefined[2] = undefined;
  const odd = new Float64Array(BigUint64Array.of(0xfff7fffffff7ffffn, 0xfff6fffffff6ffffn).buffer);
  const arrays = [[], range(3), [0.5, NaN, -0], withHole(range(3)), withHole([0.5, 1, NaN]), withUndefined, [...odd]];
  arrays.push(
    new Array(3).fill(1),
    new Array(3).fill(0.5),
    Object.freeze([{}]),
    /(?<a>a)/.exec("a"),
    new Array(70_000),
  );
  for (const [i, array] of arrays.entries()) await expectEachWay(array, `array ${i}`);
});

await test("large strings and buffers, wherever they are", async () => {
  const narrow = () => "abcdefg".repeat(30_000);
  const wide = `${narrow()}€`;
  const numbers = Uint16Array.from(range(20_001));
  const value = ["x", narrow(), wide, wide.slice(1, -1), { [narrow()]: wide }, numbers, numbers.subarray(5), "end"];
  await expectEachWay(value, "large");
  const moved = numbers.slice();
  for (const clone of [throughWorker, (it, transfer) => structuredClone(it, { transfer })]) {
    const sent = moved.slice();
    expectSame(await clone([numbers, sent, wide], [sent.buffer]), [numbers, moved, wide], "transferred");
    equal(sent.length, 0);
  }
});

await test("each depth around the deepest tape", async () => {
  for (const innermost of [1, {}, [], new Map([[1, 2]]), { 0: 1 }]) {
    let value = innermost;
    for (let depth = 0; depth < 404; depth++) {
      value = depth % 2 ? [value] : { value };
      if (depth > 396) expectSame(structuredClone(value), cloneByV8(value), `depth ${depth}`);
    }
  }
});

await test("more shapes than are kept", () => {
  const value = range(6000).map((i) => ({ [`first ${i % 80}`]: i, [`second ${i}`]: [i] }));
  for (const _ of range(2)) equal(JSON.stringify(structuredClone(value)), JSON.stringify(value));
});

await test("no setter or method on a prototype is called", () => {
  const { set } = Map.prototype;
  const trap = () => ok(false, "a script ran");
  const value = range(100).map(() => ({
    trapped: new Map([[0.5, 1]]),
    3: [1],
    list: Object.assign([], { trapped: 1 }),
  }));
  value.push(value);
  Object.defineProperties(Object.prototype, {
    trapped: { set: trap, configurable: true },
    3: { set: trap, configurable: true },
  });
  Map.prototype.set = trap;
  let copy;
  try {
    copy = structuredClone(value);
  } finally {
    Map.prototype.set = set;
    delete Object.prototype.trapped;
    delete Object.prototype[3];
  }
  expectSame(copy, value, "with traps");
});

done();
