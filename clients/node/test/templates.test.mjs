// What a template's forks have of it, and what they must not share.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { test } from "node:test";
import { start } from "bulkhead";
import { sharedRuntime, until } from "./support.mjs";

const runtime = await sharedRuntime();

async function inFork(template, body, options) {
  const sandbox = await template.spawn(options);
  try {
    return await sandbox.run(body);
  } finally {
    await sandbox.close();
  }
}

const childrenOf = (pid) => readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
const filtersOf = (pid) => Number(/Seccomp_filters:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]);

/** Empty if the descriptor has just been closed. */
function linkOf(path) {
  try {
    return readlinkSync(path);
  } catch {
    return "";
  }
}

test("forks draw different random numbers, even if the set-up drew some", async () => {
  const draw = `async function draw() {
    const key = await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, true, ["sign"]);
    const { d } = await crypto.subtle.exportKey("jwk", key.privateKey);
    return [Math.random(), crypto.randomUUID(), d];
  }`;
  const template = await runtime.template({ setup: `globalThis.draw = ${draw}; await draw();` });
  const draws = [...(await inFork(template, "return draw()")), ...(await inFork(template, "return draw()"))];
  assert.equal(new Set(draws).size, 6);
  await template.close();
});

test("a fork has its own host, variables and folder, and the set-up's timers and channels", async () => {
  const setup = `
    const kept = host, seen = host.name(), { env } = process;
    env.FROM_SETUP = "yes";
    const { port1, port2 } = new MessageChannel();
    const heard = new Promise((resolve) => (port1.onmessage = ({ data }) => resolve(data)));
    setTimeout(() => port2.postMessage("late"), 1);`;
  const template = await runtime.template({
    setup,
    env: { SECRET: "1" },
    host: { name: () => "template", secret: () => 1 },
  });
  const body = "return [seen, kept.name(), 'secret' in host, { ...env }, process.cwd(), await heard]";
  for (const name of ["first", "second"]) {
    const options = { host: { name: () => name }, env: { NAME: name }, cwd: `/${name}` };
    const expected = ["template", name, false, { FROM_SETUP: "yes", NAME: name }, `/${name}`, "late"];
    assert.deepEqual(await inFork(template, body, options), expected);
  }
  await template.close();
});

test("a fork has none of its template's permissions", async () => {
  const setup = "const fs = require('fs'); const size = fs.readFileSync('/etc/passwd').length";
  const template = await runtime.template({ setup, permissions: { read: ["/etc/passwd"] } });
  assert.ok((await inFork(template, "return size")) > 0);
  await assert.rejects(inFork(template, "fs.readFileSync('/etc/passwd')"), { message: /EACCES.*permissions\.read/ });
  await template.close();
});

test("a long run of file calls goes by each fork's own grants and files", async () => {
  const setup = `const fs = require("fs");
    const count = (path) => Array.from({ length: 200 }, () => fs.existsSync(path)).filter(Boolean).length;
    const inSetup = count("/etc/passwd");`;
  const permissions = { read: ["/etc/passwd"] };
  const template = await runtime.template({ setup, permissions });
  const body = 'return [inSetup, count("/etc/passwd"), count("note.txt")]';
  assert.deepEqual(await inFork(template, body, { permissions }), [200, 200, 0]);
  assert.deepEqual(await inFork(template, body), [200, 0, 0]);
  assert.deepEqual(await inFork(template, body, { files: { "note.txt": "" } }), [200, 0, 200]);
  await template.close();
});

test("a fork has locks of its own, and its template's blob: URLs", async () => {
  const setup = `globalThis.url = URL.createObjectURL(new Blob(["postMessage('ran')"]));
    await navigator.locks.request("a", () => {})`;
  const template = await runtime.template({ setup });
  const body = `const worker = new Worker("data:text/javascript,importScripts('" + url + "')");
    const { data } = await new Promise((resolve) => (worker.onmessage = resolve));
    const { held } = await navigator.locks.request("a", () => navigator.locks.query());
    const { message } = await new Promise((resolve) => {
      new SharedWorker(url).onerror = (event) => (event.preventDefault(), resolve(event));
    });
    return [data, held.length, message.includes("has no shared workers")]`;
  assert.deepEqual(await inFork(template, body), ["ran", 1, true]);
  await template.close();
});

test("a set-up is limited, and may leave nothing open", async () => {
  const permissions = { read: ["/etc/passwd"], listen: ["*"] };
  for (const [setup, expected] of [
    ["for (;;);", { reason: "cpu" }],
    ["const all = []; for (;;) all.push(Array(1e5).fill(1.5))", { reason: "memory" }],
    ["throw new RangeError('bad')", { reason: "error", name: "RangeError", stack: /setup\.js:1:7/ }],
    ["new Worker('data:text/javascript,onmessage = () => {}')", { message: /left a worker/ }],
    ["require('fs').openSync('/etc/passwd')", { message: /left a file/ }],
    ["navigator.locks.request('a', () => new Promise(() => {})); 0", { message: /left a lock/ }],
    ["require('net').createServer().listen(0).unref()", { message: /left a socket/ }],
    ["globalThis.channel = new BroadcastChannel('a')", { message: /BroadcastChannel/ }],
  ]) {
    const limits = { cpu: { cpuMs: 50 }, memory: { memoryMb: 32 } }[expected.reason];
    await assert.rejects(runtime.template({ setup, limits, permissions }), expected, setup);
  }
});

test("a fork is not charged for its template's memory, but is for what it changes", async () => {
  const template = await runtime.template({ setup: "const table = new Uint8Array(60e6).fill(1)" });
  const limits = { memoryMb: 16 };
  // It lasts across some of the supervisor's measurements.
  const sum =
    "let sum = 0; for (let i = 0; i < table.length; i += 64) sum += table[i]; await new Promise((r) => setTimeout(r, 80)); return sum";
  assert.equal(await inFork(template, sum, { limits }), 60e6 / 64);
  await assert.rejects(inFork(template, "for (;;) table.fill(2)", { limits }), { reason: "memory" });
  await template.close();
});

test("forks are fully sealed, and share no descriptor or memory with their template or each other", async () => {
  const own = await start();
  const template = await own.template({ setup: "const a = 1" });
  const forks = [await template.spawn(), await template.spawn()];
  for (const fork of forks) await fork.run("await new Promise((r) => setTimeout(r, 1))");
  const holdings = (pid) => [
    ...readdirSync(`/proc/${pid}/fd`)
      .map((fd) => linkOf(`/proc/${pid}/fd/${fd}`))
      .filter((it) => /^(socket|pipe):/.test(it)),
    ...readFileSync(`/proc/${pid}/maps`, "utf8")
      .split("\n")
      .filter((line) => / rw-s /.test(line))
      .map((line) => line.split(/\s+/)[4]),
  ];
  // A template holds a spare's descriptors for the moment of its fork.
  await until(() => {
    const all = childrenOf(own.pid).flatMap((pid) => [...new Set(holdings(pid))]);
    return new Set(all).size === all.length;
  });
  const sandboxes = childrenOf(own.pid).filter((pid) =>
    readFileSync(`/proc/${pid}/maps`, "utf8").includes("bulkhead-channel"),
  );
  assert.ok(sandboxes.filter((pid) => filtersOf(pid) === filtersOf("self") + 2).length >= 2);
  await own.close();
});

test("sandboxes outlive templates that die, and a bare one is made again", async () => {
  const own = await start();
  const template = await own.template({ setup: "const a = 1" });
  const [fork, bare] = [await template.spawn(), await own.spawn()];
  await Promise.all([fork.run(""), bare.run("")]);
  const forkers = childrenOf(own.pid).filter(
    (pid) => !readFileSync(`/proc/${pid}/maps`, "utf8").includes("bulkhead-channel"),
  );
  for (const pid of forkers) process.kill(Number(pid), "SIGKILL");
  await until(() =>
    template.spawn().then(
      (it) => it.close() && false,
      (error) => /died/.test(error.message),
    ),
  );
  assert.equal(await fork.run("return a"), 1);
  await until(() => inFork(own, "return true").catch(() => false));
  await own.close();
});

test("a set-up may freeze `host`, or keep a function that its forks lack", async () => {
  const template = await runtime.template({ setup: "const { who } = Object.freeze(host)", host: { who: () => 1 } });
  assert.equal(await inFork(template, "return host.other() + who()", { host: { who: () => 2, other: () => 3 } }), 5);
  await assert.rejects(inFork(template, "who()"), { reason: "error", name: "TypeError" });
  await template.close();
});
