import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { sharedRuntime, spawnerOf } from "./support.mjs";

const runtime = await sharedRuntime();
const spawn = spawnerOf(runtime);

const from = mkdtempSync(join(tmpdir(), "packages-"));
after(() => rmSync(from, { recursive: true }));
for (const [path, text] of Object.entries({
  "shout/package.json": '{ "name": "shout", "dependencies": { "bang": "1" } }',
  "shout/index.js": 'module.exports = (text) => text.toUpperCase() + require("bang");',
  "bang/index.js": 'module.exports = "!";',
  "private/index.js": 'module.exports = "hidden";',
})) {
  mkdirSync(dirname(join(from, "node_modules", path)), { recursive: true });
  writeFileSync(join(from, "node_modules", path), text);
}
const packages = { from, allow: ["shout"] };

test("a sandbox and its host share a private folder", async (t) => {
  const sandbox = await spawn(t, { files: { "in/a.txt": "é", "lib.mjs": "export default 7" } });
  const { files } = sandbox;
  await files.write("b.bin", Uint8Array.of(1, 2, 3).subarray(1));
  const code = `import fs from "node:fs/promises"; import seven from "./lib.mjs";
    await fs.writeFile("out.txt", await fs.readFile("in/a.txt", "utf8") + seven + [...await fs.readFile("b.bin")])`;
  await sandbox.eval(code);
  assert.equal(String(await files.read("out.txt")), "é72,3");
  await files.remove("in");
  assert.deepEqual(files.listSync(), ["b.bin", "lib.mjs", "out.txt"]);
  await assert.rejects(files.read("in/a.txt"), { code: "ENOENT", message: /in\/a\.txt/ });
  await assert.rejects((await spawn(t)).files.list(), /the option files/);
  await sandbox.close();
  await assert.rejects(files.list(), { isSandboxClosed: true });
});

test("names cannot leave the folder, and it has no links", async (t) => {
  const sandbox = await spawn(t, { files: {} });
  for (const name of ["../a", "/etc/passwd", "a/../../b"]) {
    await assert.rejects(sandbox.files.read(name), { code: "EACCES" });
    await assert.rejects(sandbox.files.write(name, ""), { code: "EACCES" });
    await assert.rejects(runtime.spawn({ files: { [name]: "" } }), /leads out/);
  }
  await assert.rejects(sandbox.files.read("a\0b"), TypeError);
  await assert.rejects(sandbox.run("require('fs').symlinkSync('/etc/passwd', 'link')"), /EPERM/);
  await assert.rejects(
    sandbox.run("require('fs').readFileSync('/etc/passwd')"),
    (error) => /permissions\.read/.test(error.message) && !/--allow/.test(error.message),
  );
});

test("no name grows longer than a host can be told, also by a rename above it", async (t) => {
  const sandbox = await spawn(t, { files: {} });
  const longest = `a/${`${"b".repeat(254)}/`.repeat(4)}cd`;
  await sandbox.files.write(longest, "kept");
  await assert.rejects(sandbox.files.write(`${longest}e`, ""), { code: "ENAMETOOLONG" });
  await assert.rejects(sandbox.run("require('fs').renameSync('a', 'aa')"), /ENAMETOOLONG/);
  await sandbox.run("require('fs').renameSync('a', 'z')");
  assert.deepEqual(await sandbox.files.list(), [`z${longest.slice(1)}`]);
});

test("a module that only Node.js has names the host's option", async (t) => {
  const sandbox = await spawn(t);
  await assert.rejects(sandbox.run("require('vm')"), /here; the option `node` gives/);
});

test("files count towards memoryMb", async (t) => {
  const limits = { memoryMb: 16 };
  const fill = "for (const piece = Buffer.alloc(1e5); ; ) require('fs').appendFileSync('log', piece)";
  await assert.rejects(
    (await spawn(t, { files: {}, limits })).run(fill),
    (error) => error.reason === "memory" || /ENOSPC/.test(error.message),
  );
  await assert.rejects(runtime.spawn({ files: { large: Buffer.alloc(2e7) }, limits }), /large/);
});

test("only the packages that are allowed can be imported", async (t) => {
  const sandbox = await spawn(t, { packages });
  assert.equal(await sandbox.eval("import shout from 'shout'; shout('a')"), "A!");
  for (const name of [
    "bang",
    "private",
    `${from}/node_modules/private`,
    `/node_modules/.store${from}/node_modules/private`,
  ]) {
    await assert.rejects(sandbox.run("require(name)", { globals: { name } }), /Cannot/);
  }
  await assert.rejects(runtime.spawn({ packages: { from, allow: ["absent"] } }), /"absent"/);
});

test("a template's modules are there by name, whatever the folder", async (t) => {
  const template = await runtime.template({
    setup: "require('shout').mark = require('shout')('').length",
    cwd: from,
    permissions: { read: ["."] },
  });
  t.after(() => template.close());
  const sandbox = await spawnerOf(template)(t, { files: {} });
  assert.deepEqual(await sandbox.eval("import shout from 'shout'; [shout('a'), shout.mark, require('shout').mark]"), [
    "A!",
    1,
    1,
  ]);
  await sandbox.load("export const url = () => import.meta.url", { filename: "main.mjs" });
  assert.equal(await sandbox.call("url"), "file:///sandbox/main.mjs");
  await assert.rejects(template.spawn({ node: true }), /template's kind/);
});

test("a program takes files, packages, modules, host and fetch", async () => {
  const source = `import fs from "node:fs"; import shout from "shout"; import one from "one";
    const text = fs.readFileSync("in.txt", "utf8") + one + host.two() + await host.each((n) => n + 1) + await (await fetch("http://a.test/")).text();
    fs.writeFileSync("out.txt", shout(text)); console.log("done")`;
  const { stdout, stderr, files } = await runtime.exec(source, {
    files: { "in.txt": "a" },
    packages,
    modules: { one: "export default 1" },
    host: { two: () => 2, each: (visit) => visit(2) },
    fetch: () => new Response("b"),
  });
  assert.deepEqual(
    [stdout, stderr, files],
    ["done\n", "", { "in.txt": Buffer.from("a"), "out.txt": Buffer.from("A123B!") }],
  );
  assert.equal(runtime.execSync("console.log(host.two())", { host: { two: () => 2 } }).stdout, "2\n");
  const spinning = await runtime.exec("require('fs').writeFileSync('a', 'kept'); for (;;);", {
    files: {},
    limits: { cpuMs: 300 },
  });
  assert.deepEqual([spinning.reason, String(spinning.files.a)], ["cpu", "kept"]);
});

test("a sandbox's workers share its files and packages", async (t) => {
  const worker = "require('fs').writeFileSync('out', require('shout')('w')); postMessage(0)";
  const sandbox = await spawn(t, { files: { "worker.cjs": worker }, packages });
  await sandbox.run(
    "await new Promise((onmessage, onerror) => Object.assign(new Worker('./worker.cjs'), { onmessage, onerror }))",
  );
  assert.equal(String(await sandbox.files.read("out")), "W!");
});
