// What Node.js would ask of the machine past libuv: databases, watches, disks, users and threads for Argon2.
// options: --node --allow-read=. --allow-write=.
import { argon2Sync } from "node:crypto";
import { on, once } from "node:events";
import fs from "node:fs";
import { backup, DatabaseSync } from "node:sqlite";
import { Worker } from "node:worker_threads";
import { done, equal, ok, range, test, throws } from "../check.mjs";

const firstOf = (database, sql) => Object.values(database.prepare(sql).get())[0];
const start = (body, workerData) =>
  new Worker(`(${body})(require("node:sqlite"), require("worker_threads"))`, { eval: true, workerData });

await test("workers that write to one database lose nothing", async () => {
  const database = new DatabaseSync("count.db");
  database.exec("pragma journal_mode = wal; create table t (n); insert into t values (0)");
  const add = ({ DatabaseSync }) => {
    const own = new DatabaseSync("count.db", { timeout: 30_000 });
    own.exec("pragma synchronous = off");
    for (let i = 0; i < 30; i++) own.exec("begin immediate; update t set n = n + 1; commit");
  };
  await Promise.all(range(3).map(() => once(start(add), "exit")));
  equal([firstOf(database, "select n from t"), firstOf(database, "pragma integrity_check")], [90, "ok"]);
});

await test("a worker that is stopped in a transaction leaves no lock and no change", async () => {
  const database = new DatabaseSync("undone.db", { timeout: 30_000 });
  database.exec("create table t (x); insert into t values (1)");
  const worker = start(({ DatabaseSync }, { parentPort }) => {
    const own = new DatabaseSync("undone.db");
    own.exec("pragma cache_size = 1; begin; update t set x = 2; insert into t values (randomblob(500000))");
    for (parentPort.postMessage(0); own.isOpen; );
  });
  await once(worker, "message");
  await throws(() => new DatabaseSync("undone.db").exec("select * from t"), /locked/);
  await worker.terminate();
  equal(firstOf(database, "select group_concat(x) from t"), "1");
});

await test("a database is backed up, and spills to temporary files", async () => {
  const database = new DatabaseSync(":memory:");
  database.exec("pragma temp.cache_size = 1; create temp table big as select randomblob(3000000) as x");
  database.exec("create table t as select length(x) as n from big; vacuum");
  await backup(database, "copy.db", { rate: 1 });
  equal(firstOf(new DatabaseSync("copy.db", { readOnly: true }), "select n from t"), 3_000_000);
});

await test("a watch tells of files that come, change and go", async () => {
  fs.mkdirSync("watched");
  const watcher = fs.watch("watched");
  const events = on(watcher, "change");
  const next = async () => (await events.next()).value;
  fs.writeFileSync("watched/é", "");
  equal(await next(), ["rename", "é"]);
  fs.appendFileSync("watched/é", "more");
  equal(await next(), ["change", "é"]);
  fs.rmSync("watched/é");
  equal(await next(), ["rename", "é"]);
  watcher.close();
  await throws(() => fs.watch("absent"), /ENOENT/);
  await throws(() => fs.watch(".."), /--allow-read/);
});

await test("a recursive watch sees into folders", async () => {
  fs.mkdirSync("tree/inner", { recursive: true });
  const watcher = fs.watch("tree", { recursive: true });
  fs.writeFileSync("tree/inner/new", "");
  equal((await once(watcher, "change"))[1], "inner/new");
  watcher.close();
});

await test("statfs answers for what is granted, with nothing of the machine", async () => {
  const { bsize, bavail } = await fs.promises.statfs(".");
  equal(bsize * bavail, 2 ** 40);
  await throws(() => fs.statfsSync(".."), /--allow-read/);
});

await test("a change of user is checked, and then refused", async () => {
  const codeOf = async (attempt) => (await throws(attempt, /./)).code;
  equal(await codeOf(() => process.setuid({})), "ERR_INVALID_ARG_TYPE");
  equal(await codeOf(() => process.setgroups(["root"])), "ERR_UNKNOWN_CREDENTIAL");
  equal(await codeOf(() => process.setgid(0)), "EPERM");
});

await test("the report is about the context", () => {
  const timer = setTimeout(() => {}, 60_000);
  const { header, libuv, javascriptHeap } = process.report.getReport();
  clearTimeout(timer);
  ok(header.processId === process.pid && javascriptHeap.usedMemory > 0 && libuv.some(({ type }) => type === "timer"));
});

await test("Argon2 with several lanes gives the key of RFC 9106", () => {
  const [message, nonce, secret, associatedData] = [32, 16, 8, 12].map((size, i) => Buffer.alloc(size, i + 1));
  const costs = { parallelism: 4, tagLength: 32, memory: 32, passes: 3 };
  const key = argon2Sync("argon2id", { message, nonce, secret, associatedData, ...costs });
  equal(key.toString("hex", 0, 8), "0d640df58d78766c");
});

done();
