// What a Node.js host does all day: `node.mjs HOST PEERS_FOLDER [PART...]`, where HOST is an export of hosts.mjs.
import { readFileSync } from "node:fs";
import { expect, report, reportTime, sleep, timeAfterPauses, timeCalls, timeSteps } from "../cases/support.mjs";
import { familyOf, memoryOf } from "../processes.ts";
import { bulkhead, isolatedVm } from "./hosts.mjs";

const [name, folder, ...wanted] = process.argv.slice(2);
const libraries = ["lodash/lodash.min.js", "luxon/build/global/luxon.min.js", "handlebars/dist/handlebars.min.js"]
  .map((path) => readFileSync(new URL(`../../node_modules/${path}`, import.meta.url), "utf8"))
  .join(";\n");
const runtime = await { bulkhead, isolatedVm }[name](libraries, folder);
const order = { id: 1, price: 3, count: 4 };

const memory = () => memoryOf([process.pid, ...(runtime.pid ? familyOf(runtime.pid) : [])]);

async function once(code, options) {
  const sandbox = await runtime.spawn(options);
  const value = await sandbox.run(code, order);
  await sandbox.close();
  return value;
}

const parts = {
  async fresh() {
    const bare = async () => expect((await once("return input.price * input.count")) === 12);
    reportTime("a fresh sandbox: spawn, run and close", await timeSteps(bare), "µs");
    const code = "return Handlebars.compile('{{n}}!')({ n: _.add(input.count, luxon.DateTime.utc(2000).year) })";
    const loaded = async () => expect((await once(code, { withLibraries: true })) === "2004!");
    reportTime("the same with lodash, luxon and handlebars", await timeSteps(loaded), "ms");
  },

  async calls() {
    const sandbox = await runtime.spawn({ host: { now: (n) => n + 1, later: async (n) => n + 1 } });
    const total = await sandbox.define("total", "({ id, price, count }) => ({ id, sum: price * count })");
    const call = async () => expect((await total.call(order)).sum === 12);
    reportTime("a call", await timeSteps(call), "µs");
    reportTime("a call after a pause", await timeAfterPauses(call), "µs");
    reportTime("a sync call", await timeCalls(() => total.callSync(order).sum === 12), "µs");

    const now = await sandbox.define("now", "(n) => { while (n < 100) n = host.now(n); return n }");
    const later = await sandbox.define("later", "async (n) => { while (n < 100) n = await host.later(n); return n }");
    const each = async (hundred) => (await timeSteps(async () => expect((await hundred(0)) === 100))) / 100;
    reportTime("a sync host function, in a call", await each(now.call), "µs");
    reportTime("a sync host function, in a sync call", await each(now.callSync), "µs");
    reportTime("an async host function", await each(later.call), "µs");
    // From 99 on, each makes one host call.
    const one = (hundred) => timeAfterPauses(async () => expect((await hundred(99)) === 100));
    reportTime("a call with one sync host function, after a pause", await one(now.call), "µs");
    reportTime("a call with one async host function, after a pause", await one(later.call), "µs");
    await sandbox.close();
  },

  async values() {
    const sandbox = await runtime.spawn({ memoryMb: 512 });
    const echo = await sandbox.define("echo", "(value) => value");
    const record = (_, id) => ({ id, name: `customer ${id}`, city: "Lisbon", balance: id / 7, active: id % 2 === 0 });
    const values = {
      "a string": Buffer.alloc(1e7, "text ").toString(),
      bytes: new Uint8Array(1e7).fill(1),
      "140,000 records": Array.from({ length: 140_000 }, record),
    };
    for (const [kind, value] of Object.entries(values)) {
      const step = async () => expect((await echo.call(value)).length === value.length);
      reportTime(`10 MB there and back: ${kind}`, await timeSteps(step), "ms");
    }
    await sandbox.close();
  },

  async crowd() {
    const before = memory();
    const start = performance.now();
    const started = async () => {
      const sandbox = await runtime.spawn();
      return { sandbox, ...(await sandbox.define("next", "(n) => n + 1")) };
    };
    const all = await Promise.all(Array.from({ length: 1000 }, started));
    reportTime("1,000 sandboxes: start them", performance.now() - start, "ms");
    const round = async () => expect((await Promise.all(all.map(({ call }) => call(1)))).every((n) => n === 2));
    reportTime("1,000 sandboxes: call each", await timeSteps(round), "ms");
    await sleep(200);
    report("1,000 sandboxes: memory for each", (memory() - before) / 1000, "kB");
    await Promise.all(all.map(({ sandbox }) => sandbox.close()));
  },
};

for (const part of wanted.length > 0 ? wanted : Object.keys(parts)) await parts[part]();
await runtime.close();
