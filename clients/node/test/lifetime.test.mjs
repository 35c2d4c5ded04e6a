// How runtimes and sandboxes begin and end, and how they share Node's event loop.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { Worker } from "node:worker_threads";
import { connect, start } from "bulkhead";
import { descriptorsOf, folder, inNewProcess, program, until } from "./support.mjs";

const isAlive = (pid) => existsSync(`/proc/${pid}`);

test("a pending call keeps the process alive, and an idle runtime does not", async () => {
  const printed = await inNewProcess(`
    const sandbox = await (await bulkhead.start()).spawn();
    console.log(await sandbox.run("await new Promise((resolve) => setTimeout(resolve, 30)); return 'waited'"));
    globalThis.kept = sandbox;`);
  assert.equal(printed, "waited\n");
});

test("a forgotten sandbox is closed, but not during a call", async () => {
  const body = `
    const runtime = await bulkhead.start({ maxSandboxes: 1 });
    const collecting = setInterval(gc, 5);
    async function forget() {
      const sandbox = await runtime.spawn({ host: { self: async () => typeof sandbox } });
      return sandbox.run("await new Promise((resolve) => setTimeout(resolve, 30)); return host.self()");
    }
    console.log(await forget(), await forget());
    clearInterval(collecting);`;
  assert.equal(await inNewProcess(body, "--expose-gc"), "object object\n");
});

test("closing a runtime fails what is pending", async () => {
  const runtime = await start();
  const sandbox = await runtime.spawn();
  const pending = assert.rejects(sandbox.run("for (;;);"), { reason: "terminated" });
  await Promise.all([runtime.close(), runtime[Symbol.asyncDispose](), pending]);
  assert.equal(isAlive(runtime.pid), false);
  await assert.rejects(runtime.spawn(), { reason: "terminated" });
  await assert.rejects(sandbox.run(""), { reason: "terminated" });
  assert.equal((await sandbox.close()).reason, "terminated");
});

test("a closed runtime holds no descriptor", async () => {
  await (await start()).close();
  const before = descriptorsOf();
  const runtime = await start();
  const sandbox = await runtime.spawn();
  await runtime.close();
  assert.deepEqual([descriptorsOf(), sandbox.closed], [before, true]);
});

test("if the supervisor dies, every pending call rejects", async () => {
  const runtime = await start();
  const sandbox = await runtime.spawn();
  const pending = [sandbox.run("for (;;);"), sandbox.run(""), runtime.exec("for (;;);")];
  process.kill(runtime.pid, "SIGKILL");
  const gone = { reason: "crashed", isRuntimeGone: true };
  await Promise.all(pending.map((call) => assert.rejects(call, gone)));
  await assert.rejects(runtime.spawn(), gone);
  await runtime.close();
});

test("overload is a bounded queue, and then an error", async () => {
  const runtime = await start({ maxSandboxes: 1, maxQueue: 1 });
  const first = await runtime.spawn();
  const waiting = runtime.spawn();
  await assert.rejects(runtime.spawn(), { reason: "overloaded" });
  await first.close();
  assert.equal(await (await waiting).run("return 1"), 1);
  await runtime.close();
});

test("a program or a socket that is not there is named", async () => {
  await assert.rejects(start({ program: "/absent/bulkhead" }), /\/absent\/bulkhead/);
  await assert.rejects(connect("/absent/socket"), /\/absent\/socket/);
});

test("connect joins a server, which outlives its client", async (t) => {
  const scratch = mkdtempSync(join(tmpdir(), "serve-"));
  const socket = join(scratch, "socket");
  const server = spawn(program, ["serve", "--socket", socket], { stdio: "ignore" });
  t.after(async () => {
    server.kill();
    await once(server, "exit");
    rmSync(scratch, { recursive: true });
  });
  await until(() =>
    connect(socket).then(
      (runtime) => runtime.close().then(() => true),
      () => false,
    ),
  );
  const runtime = await connect(socket);
  assert.equal(runtime.pid, server.pid);
  assert.equal(await (await runtime.spawn()).run("return 1"), 1);
  await assert.rejects(runtime.spawn({ permissions: { read: ["/"] } }), /allow-read/);
  await runtime.close();
});

test("endless calls do not starve timers", async () => {
  const runtime = await start();
  const sandbox = await runtime.spawn({ host: { nothing() {} } });
  await sandbox.load("function nothing() {}");
  let ticks = 0;
  const timer = setInterval(() => ticks++, 1);
  while (ticks < 10) await sandbox.call("nothing");
  const flood = assert.rejects(sandbox.run("for (;;) host.nothing()"), { reason: "terminated" });
  await until(() => ticks > 20);
  clearInterval(timer);
  await Promise.all([runtime.close(), flood]);
});

for (const [state, code] of Object.entries({
  idle: "ready(); setInterval(() => {}, 1000)",
  waiting: "await sandbox.run('for (;;) host.ready()')",
  blocked: "sandbox.runSync('host.ready(); for (;;);')",
})) {
  test(`a worker thread that is ${state} can be terminated, and takes its supervisor along`, async () => {
    const source = `(async () => {
      const runtime = await require(${JSON.stringify(folder)}).start();
      const ready = () => require("node:worker_threads").parentPort.postMessage(runtime.pid);
      const sandbox = await runtime.spawn({ host: { ready }, limits: { wallMs: Infinity } });
      ${code}
    })()`;
    const worker = new Worker(source, { eval: true });
    const [pid] = await once(worker, "message");
    await worker.terminate();
    assert.equal(isAlive(pid), false);
  });
}
