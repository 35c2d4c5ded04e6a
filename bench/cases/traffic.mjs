// Patterns of traffic between several contexts.
import {
  expect,
  nextMessage,
  report,
  reportTime,
  request,
  startWorker,
  timeAfterPauses,
  timeSteps,
} from "./support.mjs";

const BURST = 5000;

async function withWorkers(count, body) {
  const workers = Array.from({ length: count }, () => startWorker("servant"));
  await Promise.all(workers.map((worker) => request(worker, { order: "count" })));
  await body(workers);
  for (const worker of workers) worker.terminate();
}

async function reportRate(name, messagesInStep, step) {
  report(name, (1000 * messagesInStep) / (await timeSteps(step, 600)), "/s");
}

for (const [name, count] of [
  ["messages: one to one", 1],
  ["messages: one to 8", 8],
]) {
  await withWorkers(count, async (workers) => {
    let sent = 0;
    await reportRate(name, BURST * count, async () => {
      for (let i = 0; i < BURST; i++, sent++) {
        for (const worker of workers) worker.postMessage({ id: sent, kind: "tick", at: [1.5, 2.5] });
      }
      for (const worker of workers) expect((await request(worker, { order: "count" })) === sent);
    });
  });
}

await withWorkers(8, async (workers) => {
  const hearAll = (worker) =>
    new Promise((resolve) => {
      worker.onmessage = ({ data }) => data.id === BURST - 1 && resolve();
      worker.postMessage({ order: "send", messages: BURST });
    });
  await reportRate("messages: 8 to one", BURST * workers.length, () => Promise.all(workers.map(hearAll)));
});

await withWorkers(1, async ([worker]) => {
  const call = async (id) => {
    const { port1, port2 } = new MessageChannel();
    const answer = nextMessage(port1);
    worker.postMessage({ order: "answerOn", port: port2, id }, [port2]);
    expect((await answer) === id);
    port1.close();
  };
  reportTime("round trip: a new channel for each call", await timeSteps(call), "µs");
  reportTime("round trip: a new channel for each call, after a pause", await timeAfterPauses(call), "µs");
});

for (const [name, wait] of [
  ["Atomics.wait", (cells, value) => Atomics.wait(cells, 0, value)],
  ["Atomics.waitAsync", (cells, value) => Atomics.waitAsync(cells, 0, value).value],
]) {
  await withWorkers(1, async ([worker]) => {
    const cells = new Int32Array(new SharedArrayBuffer(4));
    await request(worker, { order: "volley", cells });
    const volley = async () => {
      const turn = Atomics.add(cells, 0, 1) + 1;
      Atomics.notify(cells, 0);
      while (Atomics.load(cells, 0) === turn) await wait(cells, turn);
    };
    reportTime(`round trip: ${name} and notify`, await timeSteps(volley), "µs");
    Atomics.store(cells, 0, -1);
    Atomics.notify(cells, 0);
  });
}

// Last, because Deno gets it wrong.
await withWorkers(4, async (workers) => {
  await Promise.all(workers.map((worker) => request(worker, { order: "listen", name: "news" })));
  const channel = new BroadcastChannel("news");
  let sent = 0;
  await reportRate("messages: broadcast to 4", 1000, async () => {
    const counts = workers.map(nextMessage);
    for (let i = 0; i < 1000; i++) channel.postMessage({ id: sent++, kind: "tick" });
    channel.postMessage("count");
    for (const count of await Promise.all(counts)) expect(count === sent);
  });
  const askAll = () => {
    const counts = workers.map(nextMessage);
    channel.postMessage("count");
    return Promise.all(counts);
  };
  reportTime("round trip: a broadcast to 4, after a pause", await timeAfterPauses(askAll), "µs");
  channel.close();
});
