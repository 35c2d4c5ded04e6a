// TZ and LANG in a sandbox's environment.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { sharedRuntime } from "./support.mjs";

Object.assign(process.env, { TZ: "Europe/Lisbon", LC_ALL: "pt_PT.UTF-8" });
const runtime = await sharedRuntime();

const LOOK = `((at) => [
  at.getHours(), at.toString(), at.toLocaleString(), (12345.5).toLocaleString(), "ä".localeCompare("z"),
  Intl.DateTimeFormat().resolvedOptions().timeZone, Intl.DateTimeFormat().resolvedOptions().locale,
].join("|"))(new Date(Date.UTC(2026, 6, 1, 22)))`;

/** What Node.js itself makes of these variables, with the supervisor's for those that are absent. */
function inNode(env) {
  const inherited = { TZ: process.env.TZ, ...(!env.LANG && { LC_ALL: process.env.LC_ALL }) };
  return execFileSync(process.execPath, ["-p", LOOK], { env: { ...inherited, ...env }, encoding: "utf8" }).trim();
}

async function inSandbox(parent, env, body = `return ${LOOK}`) {
  const sandbox = await parent.spawn({ env });
  try {
    return await sandbox.run(body);
  } finally {
    await sandbox.close();
  }
}

const TOKYO = { TZ: "Asia/Tokyo", LANG: "sv_SE.UTF-8" };

test("a sandbox reads them as Node.js does", async () => {
  const zones = ["America/Lima", ":Asia/Tokyo", "CET", "UTC", "JST-9", "Nowhere/Land", ""].map((TZ) => ({ TZ }));
  const locales = ["de_DE.UTF-8", "fr-CA", "C", "C.UTF-8", "xx_YY"].map((LANG) => ({ LANG }));
  for (const env of [TOKYO, {}, ...zones, ...locales, { LANG: "de_DE", LC_ALL: "ja_JP" }]) {
    assert.equal(await inSandbox(runtime, env), inNode(env), JSON.stringify(env));
  }
});

test("a locale that is none gives American English", async () => {
  for (const LANG of ["?!", "@", "_", "x".repeat(5000)]) {
    assert.equal(await inSandbox(runtime, { LANG }, "return navigator.language"), "en-US");
  }
});

test("a copy of a template has its own, whatever the set-up has used", async () => {
  const template = await runtime.template({ env: TOKYO, setup: `globalThis.early = ${LOOK}` });
  assert.equal(await inSandbox(template, {}, "return early"), inNode(TOKYO));
  for (const env of [{ TZ: "America/Lima", LANG: "de_DE" }, {}, TOKYO]) {
    assert.equal(await inSandbox(template, env), inNode(env));
  }
  await template.close();
});

test("workers have their sandbox's, even without its variables", async () => {
  const url = `data:,${encodeURIComponent(`postMessage(${LOOK})`)}`;
  const body = `const worker = new Worker(${JSON.stringify(url)}, { permissions: "none" });
    return new Promise((resolve) => { worker.onmessage = ({ data }) => resolve(data); });`;
  assert.equal(await inSandbox(runtime, TOKYO, body), inNode(TOKYO));
});

test("so has a program", async () => {
  const { stdout } = await runtime.exec(`console.log(${LOOK})`, { env: TOKYO });
  assert.equal(stdout.trim(), inNode(TOKYO));
});
