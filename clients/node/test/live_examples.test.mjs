import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { folder, startServer, until } from "./support.mjs";

const examples = join(folder, "../../examples");

test("the code tool has tools, a session and files, and survives a timeout", async (t) => {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [join(examples, "code-tool/server.mjs")],
      env: process.env,
    }),
  );
  t.after(() => client.close());
  async function run(code, timeoutMs) {
    const { content, isError = false } = await client.callTool({ name: "run_code", arguments: { code, timeoutMs } });
    return [isError, content[0].text];
  }
  assert.deepEqual(
    (await client.listTools()).tools.map(({ name }) => name),
    ["run_code", "get_file"],
  );

  const first = `import _ from "lodash"; type Order = { customer: string; cents: number };
    const orders: Order[] = await host.orders.list(); console.log(orders.length);
    const sums = _.mapValues(_.groupBy(orders, "customer"), (own) => _.sumBy(own, "cents")); sums`;
  assert.deepEqual(await run(first), [false, "3\n{ Ada: 1600, Grace: 400 }"]);
  const [isError, message] = await run("console.log('so far');\nwhile (true) {}", 200);
  assert.equal(isError, true);
  assert.match(message, /^so far\n.*200 ms.*\n.*cell-2\.js:2.*\nThe session is intact\.$/);
  assert.match((await run("await host.orders.get(9)"))[1], /no such order/);

  await run("require('fs').writeFileSync('sums.csv', Object.entries(sums).join('\\n'))");
  const { content } = await client.callTool({ name: "get_file", arguments: { name: "sums.csv" } });
  assert.equal(atob(content[0].resource.blob), "Ada,1600\nGrace,400");
  assert.equal((await client.callTool({ name: "get_file", arguments: { name: "../etc/passwd" } })).isError, true);
});

test("the plug-in host serves its other tenants while one spins", async (t) => {
  const { url } = await startServer(t, join(examples, "plug-in-host/server.mjs"), "0");
  const text = async (path, init) => (await fetch(url + path, init)).text();
  assert.deepEqual([await text("/buggy"), await text("/notes")], ['{"requests":1}', "[]"]);

  const spinning = text("/buggy/spin");
  await until(async () => JSON.parse(await text("/stats")).calls >= 5);
  assert.equal(await text("/notes", { method: "POST", body: "tea" }), '{"count":1}');
  assert.equal(await text("/notes"), '["tea"]');
  assert.equal(await text("/clock"), "data: 1\n\ndata: 2\n\ndata: 3\n\n");
  assert.equal(await spinning, "the plug-in failed: cpu");
  assert.equal(await text("/buggy"), '{"requests":3}');
});
