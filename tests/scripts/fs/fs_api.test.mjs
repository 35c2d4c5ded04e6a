// options: --allow-read --allow-write
import fs from "node:fs";
import fsp from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { done, equal, ok, test, throws } from "../check.mjs";

const withCallback = (name, ...args) =>
  new Promise((resolve, reject) => fs[name](...args, (error, result) => (error ? reject(error) : resolve(result))));
const STYLES = {
  sync: async (name, ...args) => fs[`${name}Sync`](...args),
  callback: withCallback,
  promises: (name, ...args) => fsp[name](...args),
};

function pattern(size) {
  const bytes = Buffer.alloc(size);
  for (let i = 0; i < size; i++) bytes[i] = (i * 31 + (i >> 12)) & 0xff;
  return bytes;
}

for (const [style, call] of Object.entries(STYLES)) {
  fs.mkdirSync(style);
  const at = (name) => `${style}/${name}`;

  await test(`${style}: files of each size go there and back`, async () => {
    for (const size of [0, 1, 65536, 65537, 262144, 262145, 5_000_000]) {
      await call("writeFile", at("sized"), pattern(size));
      ok((await call("readFile", at("sized"))).equals(pattern(size)), `${size} bytes`);
    }
  });

  await test(`${style}: encodings, flags and kinds of path`, async () => {
    await call("writeFile", at("text"), "68c3a9", "hex");
    await call("appendFile", Buffer.from(at("text")), new Uint16Array([0x2121]));
    equal(await call("readFile", new URL(`file://${process.cwd()}/${at("text")}`), { encoding: "utf8" }), "hé!!");
    await throws(() => call("writeFile", at("text"), "", { flag: "wx" }), /EEXIST/);
  });

  await test(`${style}: errors are Node's`, async () => {
    const error = await throws(
      () => call("readFile", "missing"),
      /^Error: ENOENT: no such file or directory, open 'missing'$/,
    );
    equal({ ...error }, { errno: -2, code: "ENOENT", syscall: "open", path: "missing" });
    await throws(() => call("rename", "missing", "b"), /ENOENT: no such file or directory, rename 'missing' -> 'b'$/);
    await throws(() => call("readFile", style), /EISDIR: illegal operation on a directory, read/);
    await throws(() => call("readdir", at("text")), /ENOTDIR: not a directory, scandir/);
    await throws(() => call("stat", at("text/")), /ENOTDIR/);
    await throws(() => call("rmdir", style), /ENOTEMPTY/);
    await throws(() => call("rmdir", at(".")), /EINVAL/);
    await throws(() => call("stat", "x".repeat(100000)), /ENAMETOOLONG/);
    await throws(() => call("stat", ""), /ENOENT/);
    equal((await throws(() => call("rm", style), /directory/)).code, "ERR_FS_EISDIR");
    equal((await throws(() => call("stat", "a\0b"), /null bytes/)).code, "ERR_INVALID_ARG_VALUE");
    equal((await throws(() => call("stat", {}), /"path"/)).code, "ERR_INVALID_ARG_TYPE");
    equal((await throws(() => call("writeFile", at("n"), 5), /"data"/)).code, "ERR_INVALID_ARG_TYPE");
  });

  await test(`${style}: folders`, async () => {
    ok((await call("mkdir", at("tree/a/b"), { recursive: true })).endsWith(at("tree")));
    equal(await call("mkdir", at("tree/a"), { recursive: true }), undefined);
    await throws(() => call("mkdir", at("tree")), /EEXIST/);
    await call("writeFile", at("tree/a/file"), "x");
    equal((await call("readdir", at("tree"), { recursive: true })).sort(), ["a", "a/b", "a/file"]);
    const entries = await call("readdir", at("tree/a"), { withFileTypes: true });
    equal(
      entries.map((e) => `${e.parentPath} ${e.name} ${e.isFile()}`),
      [at("tree/a b false"), at("tree/a file true")],
    );
    equal((await Array.fromAsync(await call("opendir", at("tree/a")))).length, 2);
    await call("cp", at("tree"), at("deep/copy"), { recursive: true });
    await call("rm", at("tree"), { recursive: true });
    await call("rm", at("tree"), { force: true });
    equal([fs.existsSync(at("tree")), fs.readFileSync(at("deep/copy/a/file"), "utf8")], [false, "x"]);
    ok(/^tmp-\w{6}$/.test(await call("mkdtemp", "tmp-")));
  });

  await test(`${style}: links and metadata`, async () => {
    await call("writeFile", at("real"), "12345");
    await call("symlink", "real", at("soft"));
    await call("link", at("real"), at("hard"));
    equal(await call("readlink", at("soft")), "real");
    equal(await call("realpath", at("soft")), `${process.cwd()}/${at("real")}`);
    await call("truncate", at("soft"), 3);
    await call("chmod", at("soft"), 0o640);
    await call("utimes", at("soft"), 5, new Date(1234567890123));
    await call("lutimes", at("soft"), 7, 7);
    const stats = await call("stat", at("soft"));
    equal([stats.size, stats.nlink, stats.mode, stats.mtime.getTime()], [3, 2, 0o100640, 1234567890123]);
    const link = await call("lstat", at("soft"), { bigint: true });
    equal([link.isSymbolicLink(), link.mtimeNs], [true, 7_000_000_000n]);
    await call("copyFile", at("soft"), at("copy"));
    await call("copyFile", at("real"), at("hard"));
    await throws(() => call("copyFile", at("real"), at("copy"), fs.constants.COPYFILE_EXCL), /EEXIST/);
    await call("unlink", at("soft"));
    equal([fs.readFileSync(at("copy"), "utf8"), fs.readFileSync(at("real"), "utf8")], ["123", "123"]);
    await call("access", at("real"), fs.constants.R_OK | fs.constants.W_OK);
    await call("symlink", "loop", at("loop"));
    await throws(() => call("stat", at("loop")), /ELOOP/);
  });
}

await test("descriptors keep their position", () => {
  const fd = fs.openSync("descriptor", "w+");
  equal(fs.writeSync(fd, "abcdef"), 6);
  fs.writeSync(fd, Buffer.from("-XY-"), 1, 2, 1);
  fs.writevSync(fd, [Buffer.from("g"), Buffer.from("h")]);
  fs.fsyncSync(fd);
  equal(fs.fstatSync(fd).size, 8);
  for (const each of [fs.openSync("descriptor"), fs.openSync("descriptor", "r+")]) {
    const buffer = Buffer.alloc(6, ".");
    equal(fs.readSync(each, buffer, 0, 2, null), 2);
    equal(fs.readSync(each, buffer, { offset: 3, position: 6 }), 2);
    equal([`${buffer}`, fs.readFileSync(each, "utf8")], ["aX.gh.", "Ydefgh"]);
    fs.closeSync(each);
  }
  fs.closeSync(fd);
  return throws(() => fs.readSync(fd, Buffer.alloc(1)), /EBADF: bad file descriptor, read$/);
});

await test("a file that is open for reading cannot be written", async () => {
  const fd = fs.openSync("descriptor");
  await throws(() => fs.writeSync(fd, "x"), /EBADF/);
  await throws(() => fs.ftruncateSync(fd), /EINVAL/);
  await withCallback("close", fd);
});

await test("a FileHandle", async () => {
  const handle = await fsp.open("handle", "w+");
  equal((await handle.write("one\r\ntwo\n\nthree")).bytesWritten, 15);
  const { bytesRead, buffer } = await handle.read({ position: 5, length: 3 });
  equal(buffer.toString("utf8", 0, bytesRead), "two");
  equal(await Array.fromAsync(handle.readLines({ start: 0 })), ["one", "two", "", "three"]);
  await handle.close();
  equal((await throws(() => handle.stat(), /closed/)).code, "EBADF");
  await fsp.writeFile("handle", ["a", Buffer.from("b")].values());
  equal(await fsp.readFile("handle", "utf8"), "ab");
});

await test("streams", async () => {
  fs.writeFileSync("source", pattern(1_000_000));
  const [input, output] = [fs.createReadStream("source", { start: 10, end: 700_009 }), fs.createWriteStream("sink")];
  const events = [];
  for (const name of ["open", "ready", "finish", "close"]) output.on(name, () => events.push(name));
  await pipeline(input, output);
  equal([events.join(), input.bytesRead, output.bytesWritten], ["open,ready,finish,close", 700_000, 700_000]);
  ok(input instanceof fs.ReadStream && fs.readFileSync("sink").equals(pattern(700_010).subarray(10)));
  await throws(() => fs.createReadStream("missing").toArray(), /ENOENT/);
});

await test("thousands of requests wait their turn, and a long folder is listed whole", async () => {
  fs.mkdirSync("many");
  const names = Array.from({ length: 1500 }, (_, i) => `${i}`.padStart(60, "0"));
  await Promise.all(names.map((name) => fsp.writeFile(`many/${name}`, name)));
  equal(await Promise.all(names.map((name) => fsp.readFile(`many/${name}`, "utf8"))), names);
  equal(await fsp.readdir("many"), names);
  fs.rmSync("many", { recursive: true });
});

await test("a signal aborts, and an immediate runs before a whole file arrives", async () => {
  await throws(() => withCallback("readFile", "source", { signal: AbortSignal.abort() }), /AbortError/);
  const order = [];
  const read = fsp.readFile("handle").then(() => order.push("file"));
  setImmediate(() => order.push("immediate"));
  fs.statSync("handle");
  await read;
  equal(order, ["immediate", "file"]);
});

done();
