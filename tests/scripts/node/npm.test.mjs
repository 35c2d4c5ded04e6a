// Packages from npm, as they are installed.
// options: --allow-listen --allow-net=127.0.0.1
import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import axios from "axios";
import { deserialize, Long, ObjectId, serialize } from "bson";
import * as cheerio from "cheerio";
import Handlebars from "handlebars";
import { search } from "jmespath";
import _, { chunk } from "lodash";
import { DateTime } from "luxon";
import { z } from "zod";
import { done, equal, ok, test } from "../check.mjs";
import { query } from "./sql_worker.mjs";

const require = createRequire(import.meta.url);

await test("lodash", () => {
  equal([chunk([1, 2, 3], 2), _.template("<%= a %>")({ a: 1 })], [[[1, 2], [3]], "1"]);
  equal(require("lodash/fp/map")((n) => n + 1)([1]), [2]);
});

await test("luxon", () => {
  const time = DateTime.fromISO("2024-07-01T12:00Z", { zone: "America/New_York", locale: "fr" });
  equal(time.toFormat("d MMMM HH:mm"), "1 juillet 08:00");
});

await test("zod", () => {
  const schema = z.object({ id: z.number().int(), mail: z.email() });
  equal(schema.safeParse({ id: 1.5, mail: "a@example.com" }).error.issues[0].path, ["id"]);
  equal(require("zod").string().parse("a"), "a");
});

await test("handlebars", () => {
  equal(Handlebars.compile("{{#each it}}<{{.}}>{{/each}}")({ it: ["a", "&"] }), "<a><&amp;>");
});

await test("cheerio", () => {
  equal(cheerio.load("<ul><li>a<li class=x>b &amp; c</ul>")("li.x").text(), "b & c");
});

await test("jmespath", () => {
  equal(search({ rows: [{ n: 1 }, { n: 3 }] }, "rows[?n > `2`].n"), [3]);
});

await test("bson", () => {
  const id = new ObjectId();
  const copy = deserialize(serialize({ id, text: "é€".repeat(20), big: Long.MAX_VALUE }));
  ok(copy.id.equals(id) && copy.big.equals(Long.MAX_VALUE));
  equal(copy.text, "é€".repeat(20));
});

await test("axios", async () => {
  const server = createServer((request, response) => {
    response.writeHead(request.url === "/echo?a=1" ? 200 : 404, { "content-type": "application/json" });
    request.pipe(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  for (const library of [axios, require("axios")]) {
    const client = library.create({ baseURL: `http://127.0.0.1:${server.address().port}`, timeout: 60_000 });
    equal((await client.post("/echo", { text: "é" }, { params: { a: 1 } })).data, { text: "é" });
    equal(await client.get("/other").catch((error) => error.response.status), 404);
  }
  server.close();
});

for (const build of ["sql.js", "sql.js/dist/sql-wasm.js"]) {
  await test(`${build} in a tab`, async () => equal(await query(build), [[3]]));

  await test(`${build} in a worker`, async () => {
    const worker = new Worker("./sql_worker.mjs", { type: "module" });
    worker.postMessage(build);
    equal((await once(worker, "message"))[0].data, [[3]]);
  });
}

await test("the worker that comes with sql.js", async () => {
  const worker = new Worker(import.meta.resolve("sql.js/dist/worker.sql-wasm.js"));
  worker.postMessage({ id: 1, action: "exec", sql: "select 1 + 2" });
  equal((await once(worker, "message"))[0].data.results[0].values, [[3]]);
});

done();
