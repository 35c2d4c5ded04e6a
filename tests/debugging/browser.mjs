// Headless Chromium, for the tests of the trace's page. It opens files, and reaches no network.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import CDP from "chrome-remote-interface";

const FLAGS = `--headless --remote-debugging-port=0 --disable-gpu --disable-quic --no-first-run --disable-sync
  --disable-background-networking --disable-component-update --disable-extensions --disable-breakpad
  --disable-dev-shm-usage --password-store=basic`.split(/\s+/);
const SHIFT = 8;
const KEY_CODES = { Tab: 9, Enter: 13, " ": 32 };

async function portOf(chromium) {
  const said = [];
  for await (const line of createInterface(chromium.stderr)) {
    const [, port] = /^DevTools listening on ws:\/\/127\.0\.0\.1:(\d+)/.exec(line) ?? [];
    if (port) return Number(port);
    said.push(line);
  }
  throw new Error(`Chromium did not start:\n${said.join("\n")}`);
}

export async function startBrowser() {
  const profile = `--user-data-dir=${resolve(mkdtempSync("chromium-"))}`;
  // It refuses to start as root otherwise.
  const asRoot = process.getuid() === 0 ? ["--no-sandbox"] : [];
  const chromium = spawn(
    "chromium",
    [...FLAGS, ...asRoot, profile, "--host-resolver-rules=MAP * ~NOTFOUND", "about:blank"],
    {
      stdio: ["ignore", "ignore", "pipe"],
    },
  );
  const port = await portOf(chromium);
  chromium.stderr.resume();
  const client = await CDP({
    host: "127.0.0.1",
    port,
    target: await CDP.New({ host: "127.0.0.1", port }),
    local: true,
  });
  const { Browser, Emulation, Input, Log, Network, Page, Runtime } = client;
  await Promise.all([Log, Network, Page, Runtime].map((domain) => domain.enable()));

  /** Errors, refusals by the page's policy, and requests for anything but the page. */
  const faults = [];
  Runtime.exceptionThrown(({ exceptionDetails }) => faults.push(exceptionDetails.exception?.description));
  Log.entryAdded(({ entry }) => entry.level === "error" && faults.push(entry.text));
  Network.requestWillBeSent(
    ({ type, request }) => type === "Document" || request.url === "data:," || faults.push(request.url),
  );

  /** Runs a function in the page, once that has dealt with all input so far. */
  async function evaluate(code, ...args) {
    const expression = `(${code})(...${JSON.stringify(args)})`;
    const { result, exceptionDetails } = await Runtime.evaluate({
      expression,
      awaitPromise: true,
      returnByValue: true,
    });
    assert.equal(exceptionDetails?.exception?.description, undefined);
    assert.deepEqual(faults, []);
    return result.value;
  }

  const mouse = (type, { x, y }, more) => Input.dispatchMouseEvent({ type, x, y, ...more });
  const HELD = { button: "left", buttons: 1, clickCount: 1 };

  return {
    client,
    evaluate,

    async open(path, { width = 1280, height = 720, scheme = "light" } = {}) {
      await Emulation.setDeviceMetricsOverride({ width, height, deviceScaleFactor: 1, mobile: false });
      await Emulation.setEmulatedMedia({ features: [{ name: "prefers-color-scheme", value: scheme }] });
      await Promise.all([Page.loadEventFired(), Page.navigate({ url: pathToFileURL(path).href })]);
    },

    /** Keys such as "q", "ArrowRight" or "Shift+ArrowRight". */
    async press(...keys) {
      for (const name of keys) {
        const key = name.replace("Shift+", "");
        const event = { key, modifiers: key === name ? 0 : SHIFT, windowsVirtualKeyCode: KEY_CODES[key] };
        await Input.dispatchKeyEvent({ type: "keyDown", ...event, text: key === "Enter" ? "\r" : undefined });
        await Input.dispatchKeyEvent({ type: "keyUp", ...event });
      }
    },

    texts: (selector) => evaluate((all) => [...document.querySelectorAll(all)].map((it) => it.textContent), selector),

    /** Its middle, and its size. */
    boxOf: (selector) =>
      evaluate((one) => {
        const { x, y, width, height } = document.querySelector(one).getBoundingClientRect();
        return { x: x + width / 2, y: y + height / 2, width, height };
      }, selector),

    async drag(from, to = from) {
      await mouse("mousePressed", from, HELD);
      if (to !== from) await mouse("mouseMoved", to, HELD);
      await mouse("mouseReleased", to, HELD);
    },

    wheel: (at, deltaY) => mouse("mouseWheel", at, { deltaX: 0, deltaY }),

    async close() {
      const exited = once(chromium, "exit");
      // It may be gone before it answers.
      await Browser.close().catch(() => {});
      await exited;
      await client.close();
    },
  };
}
