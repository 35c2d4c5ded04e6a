// Drives `--inspect` with a real client of the protocol. Cases run it with Node.js.
import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { breakAtStart, framesOf, pauseAfter, start, until } from "./debuggee.mjs";

const STAY = "setInterval(() => {}, 1000);";
const evaluate = async (client, expression) =>
  (await client.Runtime.evaluate({ expression, awaitPromise: true })).result.value;

describe("debugging", { concurrency: true }, () => {
  test("a worker is debugged from its first line", async (t) => {
    const run = await start(t, "--inspect-brk=0", {
      "main.js": `new Worker("./worker.js").onmessage = ({ data }) => console.log(data);`,
      "worker.js": `const base = 40;
        function add(n) {
          console.log("adding");
          return base + n;
        }
        setTimeout(() => {
          const sum = add(1);
          postMessage(sum);
        });`,
    });
    const [tab, first] = await breakAtStart(run, "main.js");
    assert.deepEqual(framesOf(first), [":1"]);
    await tab.Debugger.resume();

    const [worker, { reason }] = await breakAtStart(run, "worker.js");
    assert.equal(reason, "Break on start");
    const [{ id }, { parentId }] = await run.list();
    assert.equal(parentId, id);
    const { Debugger } = worker;
    await Debugger.setBreakpointByUrl({ url: `${pathToFileURL(`${run.cwd}/worker.js`)}`, lineNumber: 6 });
    assert.deepEqual(framesOf(await pauseAfter(worker, Debugger.resume)), [":7"]);
    assert.deepEqual(framesOf(await pauseAfter(worker, Debugger.stepInto)), ["add:3", ":7"]);
    // Over the runtime's own code.
    const inside = await pauseAfter(worker, Debugger.stepInto);
    assert.deepEqual(framesOf(inside), ["add:4", ":7"]);
    await Debugger.evaluateOnCallFrame({ callFrameId: inside.callFrames[0].callFrameId, expression: "n = 2" });
    await Debugger.resume();
    assert.equal(await run.status, 0);
    assert.equal(run.stdout, "adding\n42\n");
  });

  for (const name of ["main.mjs", "main.ts"]) {
    test(`${name} pauses at its first line, and goes on when the debugger leaves`, async (t) => {
      const run = await start(t, "--inspect-brk=0", { [name]: `\nconsole.log(1);\nexport {};` });
      const [client, pause] = await breakAtStart(run, name);
      assert.match(framesOf(pause).join(), /^:[12]$/);
      assert.equal(run.stdout, "");
      await client.close();
      assert.equal(await run.status, 0);
      assert.equal(run.stdout, "1\n");
    });
  }

  for (const [name, prelude] of [
    ["main.js", `const { Worker } = require("worker_threads");`],
    ["main.mjs", `import { Worker } from "node:worker_threads";`],
  ]) {
    test(`${name} on Node.js is debugged from its first line, and so is its worker`, async (t) => {
      const run = await start(t, "--node --inspect-brk=0", {
        [name]: `${prelude}
          const add = (n) => n + 2;
          new Worker("./worker.js", { workerData: add(40) });`,
        "worker.js": `let { workerData } = require("worker_threads");
          debugger;
          console.log(workerData);`,
      });
      const [tab, first] = await breakAtStart(run, name);
      assert.match(framesOf(first)[0], /^:[12]$/);
      await tab.Debugger.resume();

      const [worker, atStart] = await breakAtStart(run, "worker.js");
      assert.equal(framesOf(atStart)[0], ":1");
      const [{ callFrameId }] = (await pauseAfter(worker, worker.Debugger.resume)).callFrames;
      await worker.Debugger.evaluateOnCallFrame({ callFrameId, expression: "workerData++" });
      const [logged] = await Promise.all([
        worker.Runtime.consoleAPICalled(),
        worker.Runtime.enable(),
        worker.Debugger.resume(),
      ]);
      assert.equal(logged.args[0].value, 43);
      assert.equal(await run.status, 0);
      assert.equal(run.stdout, "43\n");
    });
  }

  test("a spinning loop is paused, and so is an endless evaluation", async (t) => {
    const run = await start(t, "--inspect=0", {
      "main.js": `function spin() { console.log("in"); while (!globalThis.done); }\nspin();\n${STAY}`,
    });
    const client = await run.attach("main.js");
    await run.printed("in");
    await client.Debugger.enable();
    assert.deepEqual(framesOf(await pauseAfter(client, client.Debugger.pause)), ["spin:1", ":2"]);
    await client.Runtime.evaluate({ expression: "done = true" });
    await client.Debugger.resume();

    const endless = evaluate(client, "console.log('again'); while (done); 7");
    await run.printed("again");
    await pauseAfter(client, client.Debugger.pause);
    await client.Runtime.evaluate({ expression: "done = false" });
    await client.Debugger.resume();
    assert.equal(await endless, 7);
  });

  for (const [where, code] of Object.entries({
    "Atomics.wait": "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)",
    "a loop that calls the runtime": "for (;;) clearTimeout(new URL('a:b').href)",
    "a regular expression": `/^(a+)+$/.test("${"a".repeat(60)}b")`,
  })) {
    test(`a script is paused inside ${where}`, async (t) => {
      const run = await start(t, "--inspect=0", { "main.js": `(function stuck() { console.log("in"); ${code}; })();` });
      const client = await run.attach("main.js");
      await run.printed("in");
      await client.Debugger.enable();
      for (let round = 0; round < 10; round++) {
        assert.deepEqual(framesOf(await pauseAfter(client, client.Debugger.pause)), ["stuck:1", ":1"]);
        await Promise.all([client.Debugger.resumed(), client.Debugger.resume()]);
      }
    });
  }

  test("an evaluation ends at its timeout, and the script goes on", async (t) => {
    const run = await start(t, "--inspect-brk=0", { "main.js": `console.log("on");` });
    const [client, { callFrames }] = await breakAtStart(run, "main.js");
    const [{ callFrameId }] = callFrames;
    const preview = (expression, timeout) =>
      client.Debugger.evaluateOnCallFrame({ callFrameId, expression, throwOnSideEffect: true, timeout });
    await assert.rejects(preview("for (;;);", 20), /terminated/);
    assert.equal((await preview("1 + 1", 20_000)).result.value, 2);
    await client.Debugger.resume();
    assert.equal(await run.status, 0);
    assert.equal(run.stdout, "on\n");
  });

  test("the console reaches the debugger, and evaluates", async (t) => {
    const run = await start(t, "--inspect=0", { "main.js": `\nconsole.warn("early", { a: 1 });\n${STAY}` });
    const client = await run.attach("main.js");
    const [early] = await Promise.all([client.Runtime.consoleAPICalled(), client.Runtime.enable()]);
    assert.deepEqual([early.type, early.args[0].value, early.args[1].type], ["warning", "early", "object"]);
    assert.equal(early.stackTrace.callFrames[0].lineNumber, 1);

    assert.equal(await evaluate(client, "new Promise((resolve) => setTimeout(resolve, 1, 'é😀'))"), "é😀");
    assert.equal(await evaluate(client, "(async () => (await 0, 'x'.repeat(3e6)))()"), "x".repeat(3e6));
    const thrown = client.Runtime.exceptionThrown();
    await evaluate(client, "setTimeout(() => { throw new RangeError('late') })");
    assert.match((await thrown).exceptionDetails.text, /Uncaught RangeError: late/);
    assert.equal(await run.status, 1);
  });

  test("a profile has the function that took the time, and the idle time", async (t) => {
    const run = await start(t, "--inspect=0", {
      "main.js": `${STAY}
        function hot() { for (const end = Date.now() + 200; Date.now() < end; ) for (let i = 0; i < 1e5; i++); }
        globalThis.work = function work() { hot(); };`,
    });
    const client = await run.attach("main.js");
    await client.Profiler.enable();
    await client.Profiler.setSamplingInterval({ interval: 500 });
    await client.Profiler.start();
    // V8's own profiler would start a thread for this.
    await evaluate(client, "console.profile(); new Promise((done) => setTimeout(() => done(work()), 50))");
    const { nodes, samples, timeDeltas, startTime, endTime } = (await client.Profiler.stop()).profile;

    const node = (name) => nodes.find(({ callFrame }) => callFrame.functionName === name);
    assert.equal(nodes[0], node("(root)"));
    assert.ok(node("work").children.includes(node("hot").id));
    assert.equal(node("hot").callFrame.url, `${pathToFileURL(`${run.cwd}/main.js`)}`);
    assert.equal(node("hot").callFrame.lineNumber, 1);
    assert.ok(node("hot").hitCount > node("work").hitCount && node("(idle)").hitCount > 0);
    assert.equal(samples.filter((id) => id === node("hot").id).length, node("hot").hitCount);
    assert.equal(samples.length, timeDeltas.length);
    assert.ok(timeDeltas.reduce((sum, delta) => sum + delta) <= endTime - startTime);
    await assert.rejects(client.Profiler.stop(), /No profile/);
  });

  test("a heap snapshot arrives whole", async (t) => {
    const run = await start(t, "--inspect=0", { "main.js": `globalThis.kept = new (class Needle {})(); ${STAY}` });
    const client = await run.attach("main.js");
    await until(() => evaluate(client, "'kept' in globalThis"));
    let text = "";
    client.HeapProfiler.addHeapSnapshotChunk(({ chunk }) => (text += chunk));
    await client.HeapProfiler.takeHeapSnapshot();
    assert.ok(JSON.parse(text).strings.includes("Needle"));
  });

  test("time spent paused counts against no limit, and the limits hold afterwards", async (t) => {
    const run = await start(t, "--inspect-brk=0 --timeout 2500ms --cpu 1s", {
      "main.js": `new Worker("./worker.js", { limits: { wallMs: 2000, blockMs: 1000 } }); ${STAY}`,
      "worker.js": `console.log("went on");`,
    });
    const [tab] = await breakAtStart(run, "main.js");
    await tab.close();
    const [worker] = await breakAtStart(run, "worker.js");
    await worker.Runtime.evaluate({ expression: "for (const end = Date.now() + 2600; Date.now() < end; );" });
    await worker.Debugger.resume();
    assert.equal(await run.status, 3);
    assert.equal(run.stdout, "went on\n");
    assert.deepEqual(run.stderr.match(/\S+ stopped \(\w+\)/g), ["main.js stopped (timeout)"]);
  });

  test("a tab does not complete while its worker waits or is paused", async (t) => {
    const run = await start(t, "--inspect-brk=0", { "main.js": `new Worker("./w.js")`, "w.js": "console.log(1)" });
    await (await breakAtStart(run, "main.js"))[0].close();
    // Each sleep is time in which the tab would wrongly complete.
    await sleep(300);
    const [worker] = await breakAtStart(run, "w.js");
    await sleep(300);
    await worker.Debugger.resume();
    assert.equal(await run.status, 0);
    assert.equal(run.stdout, "1\n");
  });

  test("NodeWorker reaches a new worker through its owner's socket, before it starts", async (t) => {
    const run = await start(t, "--inspect=0", { "main.js": STAY, "worker.js": `console.log("ran");` });
    const client = await run.attach("main.js");
    const { NodeWorker } = client;
    await NodeWorker.enable({ waitForDebuggerOnStart: true });
    const [{ sessionId, workerInfo, waitingForDebugger }] = await Promise.all([
      NodeWorker.attachedToWorker(),
      evaluate(client, "void new Worker('./worker.js')"),
    ]);
    assert.deepEqual([workerInfo.title, waitingForDebugger], ["worker.js", true]);

    const heard = [];
    NodeWorker.receivedMessageFromWorker(({ message }) => heard.push(JSON.parse(message).method));
    const send = (method, params) =>
      NodeWorker.sendMessageToWorker({ sessionId, message: JSON.stringify({ id: 1, method, params }) });
    await send("Debugger.enable");
    await send("Debugger.setBreakpointByUrl", { url: workerInfo.url, lineNumber: 0 });
    await send("Runtime.runIfWaitingForDebugger");
    await until(() => heard.includes("Debugger.paused"));
    assert.equal(run.stdout, "");
    await Promise.all([NodeWorker.detachedFromWorker(), send("Debugger.resume")]);
    await run.printed("ran");
  });

  test("a malformed command gets an error, and a stopped context closes its socket", async (t) => {
    const run = await start(t, "--inspect=0", { "main.js": STAY });
    const socket = new WebSocket(run.url);
    await once(socket, "open");
    const command = (method, params) => JSON.stringify({ id: 1, method, params });
    for (const text of [
      "{",
      "[".repeat(1e5) + "]".repeat(1e5),
      '{"id":"1","method":"Runtime.enable"}',
      command(7),
      command("No.such"),
      command("Runtime.evaluate", 1),
      command("NodeWorker.detach", []),
      command("Profiler.setSamplingInterval", { interval: -1 }),
      command("Debugger.setBlackboxPatterns", { patterns: 1 }),
    ]) {
      socket.send(text);
      assert.ok(JSON.parse((await once(socket, "message"))[0].data).error, text);
    }
    socket.send(command("Runtime.evaluate", { expression: "process.exit(5)" }));
    await once(socket, "close");
    assert.equal(await run.status, 5);
  });
});
