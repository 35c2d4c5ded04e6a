// Workers post, move ports, close them and die at random. Each checks what it receives against a
// ledger in shared memory, which outlives the senders: see traffic_agent.mjs.
import { done, equal, ok, once, sleep, test } from "../check.mjs";
import { seeded } from "../random.mjs";
import { createLedger } from "./traffic_ledger.mjs";

const AGENTS = 4;
const ROUNDS = 60;

async function runTraffic(seed) {
  const random = seeded(seed);
  const ledger = createLedger();
  const living = new Map();
  const endings = [];
  const failure = Promise.withResolvers();

  function startAgent() {
    const number = endings.length + 1;
    const worker = new Worker(new URL("traffic_agent.mjs", import.meta.url), {
      type: "module",
      limits: { memoryMb: 400 },
    });
    worker.onerror = (event) => {
      event.preventDefault();
      if (!event.message.includes("stopped (")) failure.reject(event.error ?? event.message);
    };
    // Ports that an agent gives up go to any other.
    worker.onmessage = ({ data, ports }) => {
      if (ports.length > 0) random.pick([...living.values()]).postMessage(data, ports);
      else worker.dispatchEvent(new Event("answer"));
    };
    worker.postMessage({ command: "join", number, seed: seed * 1000 + number, ledger });
    living.set(number, worker);
    endings.push(worker.closed);
  }

  const ask = (worker, command) => {
    worker.postMessage({ command });
    return Promise.race([once(worker, "answer"), worker.closed, failure.promise]);
  };
  const askAll = (command) => Promise.all([...living.values()].map((worker) => ask(worker, command)));

  async function replaceAgent() {
    const [number, worker] = random.pick([...living]);
    living.delete(number);
    startAgent();
    const how = random.pick(["terminate", "close", "exit", "hoard"]);
    worker.postMessage({ command: "flood", how });
    // The end comes at a random point of the flood.
    await sleep(random.below(5));
    if (how === "terminate") worker.terminate();
    const { reason } = await worker.closed;
    equal(reason, { terminate: "terminated", hoard: "memory" }[how] ?? "completed");
  }

  for (let i = 0; i < AGENTS; i++) startAgent();
  for (let round = 0; round < ROUNDS; round++) await Promise.all([askAll("act"), random.oneIn(6) && replaceAgent()]);
  await askAll("stop");
  await askAll("drain");

  // A port travels only through older ones, so one pass from the oldest misses none in transit.
  for (let end = 0; end < ledger.channels[0] * 2; end++) {
    while (living.has(Atomics.load(ledger.holder, end))) await Promise.race([sleep(1), failure.promise]);
  }
  await askAll("hearAll");
  for (const worker of living.values()) worker.terminate();
  await Promise.race([failure.promise, Promise.all(endings)]);
  ok(ledger.received.reduce((sum, count) => sum + count) > 1000, "hardly anything was delivered");
}

const seeds = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [1, 2, 3];
for (const seed of seeds) await test(`each message arrives once and in order, seed ${seed}`, () => runTraffic(seed));

done();
