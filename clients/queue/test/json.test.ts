import assert from "node:assert/strict";
import { test } from "node:test";
import { checkJson } from "../src/json.ts";

test("the size of JSON is counted exactly", () => {
  const shared = { é: "\n€\ud800" };
  for (const value of [null, 1.5, "", [], {}, [[], {}], [1, true, shared, shared], { a: { b: [null] }, c: 2 }]) {
    const bytes = Buffer.byteLength(JSON.stringify(value));
    checkJson(value, bytes);
    assert.throws(() => checkJson(value, bytes - 1), RangeError);
  }
});

test("what JSON would change is refused, with its path", () => {
  const cycle: unknown[] = [];
  cycle.push({ self: cycle });
  const cases: [unknown, string][] = [
    [1n, "value is a BigInt"],
    [{ a: [0, Number.NaN] }, "value.a[1] is NaN"],
    [{ "a b": -1 / 0 }, 'value["a b"] is -Infinity'],
    [[undefined], "value[0] is undefined"],
    [new Array(2 ** 32 - 1), "value[0] is undefined"],
    ["ab".match(/b/), "value is an array with named properties"],
    [{ when: new Date() }, "value.when is an instance of Date"],
    [new Map(), "value is an instance of Map"],
    [new Uint8Array(1), "value is an instance of Uint8Array"],
    [cycle, "value[0].self is a cycle"],
  ];
  for (const [value, why] of cases) {
    assert.throws(() => checkJson(value, 1000), { message: `a job's result must be JSON, and ${why}` });
  }
});

test("shared parts count each time that they appear", () => {
  let value: unknown = [];
  for (let i = 0; i < 100; i++) value = [value, value];
  assert.throws(() => checkJson(value, 10_000), RangeError);
});
