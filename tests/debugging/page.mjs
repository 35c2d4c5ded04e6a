// Drives the trace's page as a presenter would. It runs in a copy of examples/event-loop, with the samples of
// docs/debugging.md. Chromium is slow to start, so all checks share one.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { startBrowser } from "./browser.mjs";

const starting = startBrowser();

/** Runs `bulkhead`, and gives its stdout. A server that says where to stop it is stopped. */
async function record(...args) {
  const child = spawn("bulkhead", args, { stdio: ["ignore", "pipe", "ignore"] });
  const closed = once(child, "close");
  let stdout = "";
  for await (const text of child.stdout.setEncoding("utf8")) {
    stdout += text;
    const [url] = /http:\/\/127\.0\.0\.1:\d+\/stop/.exec(text) ?? [];
    if (url) await (await fetch(url, { headers: { connection: "close" } })).text();
  }
  await closed;
  return stdout;
}

async function openRunOf(source, ...options) {
  writeFileSync("script.js", source);
  await record("run", ...options, "--trace", "page.html", "script.js");
  await page.open("page.html");
}

/** What a viewer sees at the current step. */
const look = () =>
  page.evaluate(() => {
    const text = (selector) => document.querySelector(selector)?.textContent ?? "";
    const queues = [...document.querySelectorAll(".queue")].map((queue) => [
      queue.dataset.queue,
      [...queue.querySelectorAll("li")].map((entry) => (entry.querySelector("b") ?? entry).textContent).join(),
    ]);
    return {
      kind: document.querySelector(".caption").dataset.step,
      caption: text(".caption"),
      context: text(".names [aria-pressed=true]"),
      count: text(".count"),
      line: text(".line.current .number"),
      code: text(".line.current code"),
      origin: text(".line.origin .number"),
      phase: text(".phases [aria-current]"),
      queues: Object.fromEntries(queues.filter(([, entries]) => entries)),
      output: text(".output pre"),
    };
  });

async function walk() {
  const steps = [await look()];
  while (steps.at(-1).kind !== "stop") {
    await page.press("ArrowRight");
    steps.push(await look());
  }
  return steps;
}

const printing = (steps, text) => steps.find(({ kind, caption }) => kind === "write" && caption.includes(text));
const running = (steps, text) => steps.find(({ kind, caption }) => kind === "run" && caption.includes(text));

/** What each lesson is there to show. */
const LESSONS = {
  1(steps) {
    assert.deepEqual(printing(steps, "outer returns").queues, { Microtasks: "9", Timers: "8" });
    assert.deepEqual(printing(steps, "a promise's callback").queues, { Timers: "8" });
    const timer = running(steps, "A timer");
    assert.deepEqual([timer.line, timer.origin, timer.phase], ["8", "8", "timers"]);
    assert.match(timer.caption, /Queued by 1-stack-and-queue\.js:8\. It waited [\d.]+ .?s for a delay of 1 ms/);
  },
  async 2(steps) {
    assert.deepEqual(printing(steps, "done blocking").queues, { Timers: "5" });
    assert.match(running(steps, "A timer").caption, /for a delay of 10 ms, and is [\d.]+ m?s late/);
    assert.notDeepEqual(await page.texts(".stalled"), []);
  },
  3(steps) {
    assert.deepEqual(printing(steps, "the script ends").queues, { "I/O": "4" });
    assert.equal(printing(steps, "has arrived").phase, "poll");
  },
  4(steps) {
    const resumed = steps.filter(({ kind, caption }) => kind === "run" && caption.includes("Attached to its promise"));
    assert.deepEqual(resumed.map(({ line }) => line).join(), "10,14,19,14,20");
  },
  5(steps) {
    assert.equal(printing(steps, "listening").queues["I/O"], "10");
    assert.ok(steps.some(({ kind, line }) => kind === "clear" && line === "7"));
  },
  6(steps) {
    const { "I/O": _, ...others } = steps.findLast(({ kind, line }) => kind === "queue" && line === "11").queues;
    assert.deepEqual(others, { Ticks: "11", Microtasks: "10", Timers: "7", Immediates: "9" });
    const phases = steps.filter(({ kind }) => kind === "write").map(({ phase }) => phase);
    assert.equal(phases.join(), "poll,poll,poll,check,close,timers");
  },
  async 7() {
    assert.deepEqual(await page.texts(".names button"), ["7-worker.js", "heavy"]);
    assert.deepEqual(
      await page.evaluate(() =>
        [...document.querySelectorAll(".lane")].map((lane) => !!lane.querySelector(".stalled")),
      ),
      [true, true],
    );
  },
};

async function checkLesson(args) {
  const file = args[args.indexOf("--trace") + 1];
  const stdout = await record(...args);
  await page.open(file);
  const steps = await walk();
  const writes = steps.filter(({ kind }) => kind === "write");
  const lines = stdout.split(/(?<=\n)/);
  assert.deepEqual(
    writes.map(({ output }) => output),
    lines.map((_, index) => lines.slice(0, index + 1).join("")),
  );
  for (const { code } of writes) assert.match(code, /console\.log/);
  assert.equal(steps.at(-1).caption, "The context has completed.");
  await LESSONS[file[0]](steps);
}

const commands = readFileSync("README.md", "utf8")
  .match(/(?<=`bulkhead )run [^`]+/g)
  .map((line) => line.split(" "));
assert.equal(commands.length, 7);
const onNode = commands.slice(0, -1).map((args) => args.toSpliced(1, 0, "--node"));

const CHECKS = {
  ...Object.fromEntries([...commands, ...onNode].map((args) => [args.join(" "), () => checkLesson(args)])),

  async "a stopped worker has its mark, its line and its summary, and its message leads back to the sender"() {
    await record("run", "--trace", "page.html", "main.js");
    await page.open("page.html");
    assert.deepEqual(await page.texts(".stop text"), ["completed", "stopped (blocked)"]);
    assert.match((await page.texts(".stop.bad title"))[0], /more than 200ms/);
    assert.equal(
      (await page.evaluate(() => document.querySelector(".arrows").getAttribute("d"))).match(/M/g).length,
      2,
    );
    const [, reason, ...figures] = await page.texts(".summary tbody tr:nth-child(2) > *");
    assert.match(reason, /^blocked/);
    assert.match(figures.join(), /^[\d.]+ m?s,[\d.]+ MB,\d+,[\d.]+ m?s,[\d.]+ .?s$/);

    await page.press("ArrowDown", "End", "Shift+ArrowLeft");
    const delivery = await look();
    assert.deepEqual([delivery.context, delivery.line, delivery.phase], ["worker.js", "2", "poll"]);
    assert.match(delivery.caption, /Posted by main\.js:2\..*still running/);
    await page.press("q");
    const posting = await look();
    assert.deepEqual([posting.context, posting.kind, posting.line], ["main.js", "post", "2"]);
  },

  async "the mouse chooses, zooms and pans, and so do the keys"() {
    await page.evaluate(() => [...document.querySelectorAll(".stalled")].at(-1).setAttribute("id", "stall"));
    await page.drag(await page.boxOf("#stall"));
    assert.match((await look()).caption, /still running/);
    const axis = async () => (await page.texts(".axis text")).join();
    const whole = await axis();
    const middle = await page.boxOf(".plot");
    for (const move of [
      () => page.press("w"),
      () => page.press("d"),
      () => page.drag(middle, { x: middle.x + 400, y: middle.y }),
      () => page.wheel(middle, -1000),
    ]) {
      const before = await page.evaluate(() => document.querySelector(".axis").innerHTML);
      await move();
      // The browser passes a wheel's turn on in its own time.
      while ((await page.evaluate(() => document.querySelector(".axis").innerHTML)) === before);
    }
    await page.press("0");
    assert.equal(await axis(), whole);
  },

  async "it plays to the end, follows the slider, and is light or dark"() {
    await page.open("1.html", { scheme: "dark" });
    const brightness = () =>
      page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.documentElement).backgroundColor)));
    assert.ok((await brightness()) < 50);
    await page.press("t");
    assert.ok((await brightness()) > 200);

    await page.drag(await page.boxOf("[type=range]"));
    assert.match((await look()).count, /^[5-8] of/);
    await page.press("End", "ArrowLeft", " ");
    while ((await look()).kind !== "stop");
    const { count } = await look();
    await page.press("r");
    assert.notEqual((await look()).count, count);
  },

  async "Tab and Enter reach a queued callback"() {
    await page.open("1.html");
    await page.press("ArrowRight", "ArrowRight");
    while (!(await page.evaluate(() => document.activeElement.matches("[data-queue=Timers] button"))))
      await page.press("Tab");
    await page.press("Enter");
    assert.match((await look()).caption, /^A timer's callback runs/);
  },

  async "names, source, output and errors stay text"() {
    const attack = `</script><script>window.ran = 1</script><img src=x onerror="window.ran = 1"><!--<script>`;
    const source = `const attack = '${attack}'; console.log(attack);
      if (self.name) throw new Error(attack);
      new Worker(location.href, { name: attack });`;
    await openRunOf(source);
    const write = printing(await walk(), "window.ran");
    assert.deepEqual([write.output, write.code], [`${attack}\n`, source.split("\n")[0]]);
    await page.press("ArrowDown", "End");
    assert.equal((await look()).context, attack);
    assert.deepEqual(
      await page.evaluate(() => [window.ran ?? 0, document.images.length, document.scripts.length]),
      [0, 0, 2],
    );
  },

  async "an uncaught error has its stack and its line, and output has no terminal codes"() {
    for (const kind of [[], ["--node"]]) {
      await openRunOf(
        `console.log("\\x1b[2K\\x1b[31mred\\x07\\nmore");
        setTimeout(function late() {
          throw new RangeError("boom");
        });`,
        ...kind,
      );
      const steps = await walk();
      assert.equal(printing(steps, "It prints 2 lines.").output, "red\nmore\n");
      assert.match(steps.at(-1).caption, /RangeError: boom\n {4}at .*late .*script\.js:3:/);
      assert.equal(steps.at(-1).line, "3");
    }
  },

  async "a run that is killed outright still shows its stalled task"() {
    writeFileSync("script.js", "setTimeout(() => { for (;;); });");
    const child = spawn("bulkhead", ["run", "--trace", "killed.html", "script.js"], { stdio: "ignore" });
    const closed = once(child, "close");
    const isTold = (text) => /"name":"running".*"phase":"timer"/.test(text) && text.endsWith("]}\n</script>\n");
    while (!existsSync("killed.html") || !isTold(readFileSync("killed.html", "utf8"))) await setTimeout(20);
    child.kill("SIGKILL");
    await closed;
    await page.open("killed.html");
    assert.notDeepEqual(await page.texts(".stalled"), []);
    assert.match(running(await walk(), "A timer").caption, /still running .* when the trace ends/);
  },

  async "floods give a small page, which counts what it leaves out"() {
    await openRunOf(`let [microtasks, tasks] = [20_000, 50_000];
      queueMicrotask(function again() { if (--microtasks > 0) queueMicrotask(again); });
      setImmediate(function again() { if (--tasks > 0) setImmediate(again); else console.log("last"); });
      for (let i = 0; i < 3000; i++) setImmediate(() => {});`);
    assert.ok(statSync("page.html").size < 8e6);
    const [notice] = await page.texts(".notice");
    const [, tasks] = /leaves out ([\d,]+) tasks, 18,000 ticks and microtasks, 1 piece of output\.$/.exec(notice);
    const { traceEvents } = JSON.parse((await page.texts("#trace"))[0]);
    const kept = traceEvents.filter(({ ph, cat }) => ph === "X" && cat !== "leftOut" && cat !== "microtask").length;
    const [total] = await page.texts(".summary td:nth-child(5)");
    const toNumber = (text) => Number(text.replaceAll(",", ""));
    assert.equal(kept + toNumber(tasks), toNumber(total));
    assert.ok(toNumber(total) > 53_000);
    await page.press("Shift+ArrowRight");
    assert.equal((await look()).queues.Immediates, "3,4,4,and 2,998 more");
  },
};

const page = await starting;
try {
  for (const [name, check] of Object.entries(CHECKS)) {
    await check().catch((error) => {
      console.error(`${name}:`, error);
      process.exitCode = 1;
    });
  }
} finally {
  await page.close();
}
