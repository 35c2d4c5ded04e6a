// What becomes of a value between a host and a sandbox. The same rules hold in both directions.
import assert from "node:assert/strict";
import { test } from "node:test";
import { describe, generate } from "../../../tests/scripts/random_values.mjs";
import { sharedRuntime } from "./support.mjs";

const runtime = await sharedRuntime();
let kept;
const sandbox = await runtime.spawn({
  host: {
    give: () => kept(),
    keep(value) {
      kept = value;
    },
  },
});
await sandbox.load("const echo = (value) => value; const apply = (source, value) => (0, eval)(source)(value)");

/** Each has `make` run on one side, and gives what `look` makes of the value on the other. */
const ways = {
  "an argument": async (make, look) => sandbox.call("apply", `${look}`, make()),
  "a global": async (make, look) => sandbox.run(`return (${look})(value)`, { globals: { value: make() } }),
  "a result": async (make, look) => look(await sandbox.run(`return (${make})()`)),
  "an argument for the host": async (make, look) => {
    await sandbox.run(`host.keep((${make})())`);
    return look(kept);
  },
};
const waysWithAnswers = {
  ...ways,
  "the host's answer": async (make, look) => {
    kept = make;
    return sandbox.run(`return (${look})(host.give())`);
  },
};

for (const [way, cross] of Object.entries(waysWithAnswers)) {
  test(`a Buffer stays a Buffer as ${way}`, async () => {
    const make = () => {
      const bytes = Buffer.from("hi there").subarray(0, 2);
      return { list: [bytes, bytes, new Uint8Array(1), Buffer.alloc(0), Buffer.alloc(1e5)] };
    };
    const look = ({ list }) => [
      list.map(Buffer.isBuffer),
      `${list[0]}`,
      list[0].buffer.byteLength,
      list[0] === list[1],
    ];
    assert.deepEqual(await cross(make, look), [[true, true, false, true, true], "hi", 2, true]);
  });

  test(`a view carries only its own bytes as ${way}`, async () => {
    const make = () => {
      const { buffer } = Uint8Array.from({ length: 8 }, (_, i) => i);
      const part = new Uint16Array(buffer, 2, 1);
      const whole = new Uint8Array(2);
      return [part, new DataView(buffer, 7), new Uint8Array(buffer, 8), whole, new Int8Array(whole.buffer), part];
    };
    const look = (views) => [
      views.map((view) => `${view.constructor.name} ${new Uint8Array(view.buffer)}`),
      views[0] === views[5] && views[3].buffer === views[4].buffer,
    ];
    const shown = [
      "Uint16Array 2,3",
      "DataView 7",
      "Uint8Array ",
      "Uint8Array 0,0",
      "Int8Array 0,0",
      "Uint16Array 2,3",
    ];
    assert.deepEqual(await cross(make, look), [shown, true]);
  });

  test(`an instance arrives as what its toJSON returns as ${way}`, async () => {
    const make = () => {
      let calls = 0;
      class Box {
        constructor(json) {
          this.json = json;
        }
        toJSON() {
          calls++;
          return this.json;
        }
      }
      class User {
        name = "a";
        password = "b";
        toJSON() {
          const copy = new User();
          delete copy.password;
          return copy;
        }
      }
      class Day extends Date {}
      const [text, loop, self] = [new Box("1.50"), new Box({}), new Box()];
      loop.json.loop = loop;
      self.json = self;
      const url = new Box(new URL("http://localhost/a"));
      return {
        plain: [text, text, url, url, new Box(), new Box(Buffer.from("a")), new User(), new Day(0)],
        loop,
        again: loop.json,
        self,
        get calls() {
          return calls;
        },
      };
    };
    const look = ({ plain, loop, again, self, calls }) => [
      plain,
      loop.loop === loop && loop === again,
      self.json === self,
      calls,
    ];
    const url = "http://localhost/a";
    const plain = ["1.50", "1.50", url, url, undefined, Buffer.from("a"), { name: "a" }, new Date(0)];
    assert.deepEqual(await cross(make, look), [plain, true, true, 6]);
  });
}

for (const [way, cross] of Object.entries(ways)) {
  test(`a DataCloneError names the path in ${way}`, async () => {
    const cases = [
      [() => ({ event: { trigger: { listeners: [new WeakMap()] } } }), "event.trigger.listeners[0]"],
      [() => ({ a: { "größe 1": Object.assign([], { 70: { 3: Symbol() } }) } }), 'a["größe 1"][70][3]'],
      [() => ({ a: new Map([["k", new Set([1, new WeakMap()])]]) }), 'a.get("k").values()[1]'],
      [() => ({ a: [Buffer.alloc(1), new Error("", { cause: new URLSearchParams() })] }), "a[1].cause"],
      [() => ({ a: new Uint8Array(new SharedArrayBuffer(2), 1) }), "a"],
      [() => ({ a: Object.create({ toJSON: () => ({ b: Promise.resolve() }) }) }), "a.b"],
      [
        () => {
          const [first, second] = [Object.create({ toJSON: () => second }), Object.create({ toJSON: () => first })];
          return { a: first };
        },
        "a",
      ],
    ];
    for (const [make, path] of cases) {
      await assert.rejects(cross(make, String), ({ name, message }) => {
        assert.ok(name === "DataCloneError" && message.endsWith(`${path})`), `${name}: ${message}`);
        return true;
      });
    }
  });
}

test("a host's error comes without its stack, and a script's with it", async () => {
  const older = Object.assign(Object.create(Error.prototype), { message: "c", stack: new Error().stack });
  const errors = [new TypeError("a", { cause: new Error("b") }), older];
  const stacks = await sandbox.run("return [errors[0].stack, errors[0].cause.stack, errors[1].stack]", {
    globals: { errors },
  });
  assert.deepEqual(stacks, ["TypeError: a", "Error: b", "Error: c"]);
  assert.match((await sandbox.run("return new Error()", { filename: "mine.js" })).stack, /mine\.js/);
});

test("random values come back as they were sent", async () => {
  for (let seed = 1; seed <= 300; seed++) {
    const random = () => [generate(seed, false, { hasDomExceptions: false, isForHost: true })];
    assert.deepEqual(describe(await sandbox.call("echo", random())), describe(random()), `seed ${seed}`);
    await assert.rejects(sandbox.call("apply", "(list) => [...list, Symbol()]", random()), /\(at \[1\]\)/);
  }
});

test("an array that is full fits the same limit in whatever form V8 keeps it", async () => {
  const make = "const pairs = Array.from({ length: 5e4 }, (_, i) => [i % 50, null]);";
  const dense = await sandbox.run(`${make} return { rows: pairs.flat(), odd: [1, , '漢'] }`);
  // Three bytes for each pair, and four for each index.
  const limits = { valueBytes: 150_100 };
  for (const rows of [
    "pairs.flat()",
    "new Array(1e5).fill(0).map((_, i) => pairs[i >> 1][i & 1])",
    "Object.freeze(pairs.flat())",
  ]) {
    assert.deepEqual(await sandbox.run(`${make} return { rows: ${rows}, odd: [1, , '漢'] }`, { limits }), dense);
  }
  await assert.rejects(sandbox.run(`${make} return [pairs.flat(), pairs.flat()]`, { limits }), /valueBytes/);
});

test("a million pairs fit the default valueBytes after flat()", async () => {
  const roomy = await runtime.spawn({ limits: { memoryMb: 512 } });
  const flat = await roomy.run("return Array.from({ length: 1e6 }, (_, i) => [i, i]).flat()");
  assert.deepEqual([flat.length, flat.at(-1)], [2e6, 999_999]);
  const pairs = await roomy.run("return [Array.from({ length: 1e6 }, (_, i) => [i, i])].flat()");
  assert.deepEqual([pairs.length, pairs.at(-1)], [1e6, [999_999, 999_999]]);
  await roomy.close();
});

test("a host call that waits for its turn sends its arguments as they were, by the same rules", async () => {
  const narrow = await runtime.spawn({ host: { echo: async (value) => value }, limits: { hostCalls: 1 } });
  const body = `const bytes = Buffer.from("a");
    const answers = [1, 2].map(() => host.echo([bytes, new URL("a:b")]));
    bytes.fill(0);
    return Promise.all(answers)`;
  assert.deepEqual(await narrow.run(body), new Array(2).fill([Buffer.from("a"), "a:b"]));
  await narrow.close();
});
