// Who may use the debugger's port. Every request goes to a run that the test has started.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { get } from "node:http";
import { createServer } from "node:net";
import { resolve } from "node:path";
import { describe, test } from "node:test";
import { start } from "./debuggee.mjs";

const STAY = { "main.js": "setInterval(() => {}, 1000);" };
const UPGRADE = {
  connection: "Upgrade",
  upgrade: "websocket",
  "sec-websocket-version": 13,
  "sec-websocket-key": Buffer.alloc(16).toString("base64"),
};

async function statusOf({ host, port }, path, headers = {}) {
  const request = get({ host, port, path, headers, agent: false });
  const [response] = await Promise.race([once(request, "response"), once(request, "upgrade")]);
  response.socket.destroy();
  return response.statusCode;
}

describe("guards", { concurrency: true }, () => {
  test("a socket needs the secret, a loopback Host, and no web page's Origin", async (t) => {
    const run = await start(t, "--inspect=0", STAY);
    const path = new URL(run.url).pathname;
    assert.match(path, /^\/[0-9a-f-]{36}$/);
    for (const [to, headers, status] of [
      [path, UPGRADE, 101],
      [path, { ...UPGRADE, host: "localhost:1", origin: "devtools://devtools" }, 101],
      ["/", UPGRADE, 404],
      ["/1", UPGRADE, 404],
      [path.slice(0, -1), UPGRADE, 404],
      [path, { ...UPGRADE, host: "example.test" }, 403],
      [path, { ...UPGRADE, origin: "http://localhost" }, 403],
      [path, { ...UPGRADE, origin: "null" }, 403],
      ["/json/version", {}, 200],
      ["/json?for_tab", {}, 200],
      ["/json/list", { host: `localhost.example.test:${run.port}` }, 403],
      ["/json/list", { host: "127.0.0.1.example.test" }, 403],
      ["/json/list", { origin: "http://example.test" }, 403],
    ]) {
      assert.equal(await statusOf(run, to, headers), status, `${to} ${JSON.stringify(headers)}`);
    }
  });

  test("another user gets no list", { skip: process.getuid() !== 0 }, async (t) => {
    const run = await start(t, "--inspect=0", STAY);
    const code = `process.setuid(65534); fetch("http://127.0.0.1:${run.port}/json/list").then((r) => console.log(\`\${r.status}\`))`;
    assert.equal(spawnSync(process.execPath, ["-e", code], { encoding: "utf8" }).stdout, "403\n");
  });

  test("no grant lets a script reach it, by any spelling, from this run or another", async (t) => {
    const run = await start(t, "--inspect=0 --allow-net=127.0.0.1,localhost,0.0.0.0", {
      "main.js": `${STAY["main.js"]}
        globalThis.dial = (host, port) => new Promise((resolve) => {
          require("net").connect({ host, port }, () => resolve("connected")).on("error", (e) => resolve(e.message));
        });`,
    });
    const client = await run.attach("main.js");
    for (const host of ["127.0.0.1", "localhost", "127.1", "2130706433", "0.0.0.0", "::ffff:127.0.0.1"]) {
      const expression = `new Promise((r) => setTimeout(r)).then(() => dial("${host}", ${run.port}))`;
      const { result } = await client.Runtime.evaluate({ expression, awaitPromise: true });
      assert.match(result.value, /is the debugger's/, host);
    }
    const code = `fetch("http://127.0.0.1:${run.port}/json/version").then(() => console.log("reached"), () => console.log("cut off"))`;
    const other = spawnSync("bulkhead", ["run", `--allow-net=127.0.0.1:${run.port}`, "-e", code], { encoding: "utf8" });
    assert.equal(other.stdout, "cut off\n");
  });

  test("a context that has been taken over gains no time by saying that it is paused", async (t) => {
    const claim = `raw.ask("send", JSON.stringify({ session: 1, part: [...Buffer.from('{"method":"Debugger.paused"}')] }))`;
    const files = { "main.js": `${claim}; for (;;);` };
    const run = await start(t, "--inspect-brk=0 --cpu 300ms", files, resolve("hostile/bulkhead"));
    // This debugger has not asked for pauses.
    const client = await run.attach("main.js");
    await Promise.all([client.Debugger.paused(), client.Runtime.runIfWaitingForDebugger()]);
    assert.equal(await run.status, 3);
    assert.match(run.stderr, /stopped \(cpu\)/);
  });

  test("a port that is taken is reported, and nothing runs", async (t) => {
    const server = createServer().listen(0, "127.0.0.1");
    t.after(() => server.close());
    await once(server, "listening");
    const { status, stdout, stderr } = spawnSync(
      "bulkhead",
      ["run", `--inspect=${server.address().port}`, "-e", "console.log(1)"],
      { encoding: "utf8" },
    );
    assert.deepEqual([status, stdout], [2, ""]);
    assert.match(stderr, /Address already in use; --inspect=PORT/);
  });
});
