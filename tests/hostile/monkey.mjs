// A worker that makes random calls, seeded by its name. Nearly all are on what it really holds, so that it gets deep
// before a violation, a limit or its owner ends it. It starts more of its kind, and trades ports and memory with them.
import { ask, message, seeded } from "./kit.mjs";

const next = seeded(Number(self.name));
const oneIn = (count) => next() % count === 0;
const pick = (items) => items[next() % items.length];
const take = (items) => items.splice(next() % items.length, 1);

const pinned = ["0"];
const movable = [];
const memory = [];
const lanes = [];
let lastId = 101;
let receipt = 0;

const newId = () => {
  lastId += 2;
  return String(lastId);
};
const anyPort = () => (oneIn(500) ? next() % 200 : pick(oneIn(2) && movable.length > 0 ? movable : pinned));

function parcel() {
  const ports = oneIn(2) && movable.length > 1 ? take(movable) : [];
  return message(next() % 100, { ports, memory: oneIn(3) && memory.length > 0 ? [{ id: pick(memory) }] : [] });
}

function open(method, params, held) {
  const answer = ask(method, { ...params, receipt });
  receipt = answer.receipt;
  if (answer.memory) held.push(answer.memory.id);
}

function read() {
  // Its owner's port is left alone: the engine is already reading that one.
  const port = anyPort();
  if (port === "0") return;
  // So that there is something to read.
  if (movable.includes(port)) ask("unread", { port, entry: { laneEnd: null } });
  for (const entry of ask("read", { port }).entries) {
    movable.push(...(entry.message?.ports ?? []));
    memory.push(...(entry.message?.memory ?? []).map(({ id }) => id));
    if (entry.lane) lanes.push(entry.lane.id);
  }
}

function spawn() {
  if (pinned.length > 3) return;
  pinned.push(newId());
  const script = { path: new URL(import.meta.url).pathname, url: import.meta.url, name: `${next()}`, format: "module" };
  ask("spawn", { port: pinned.at(-1), script, limits: { wallMs: 1 + (next() % 100), memoryMb: oneIn(4) ? 1 : 0 } });
}

const moves = [
  read,
  spawn,
  () => {
    movable.push(newId(), newId());
    ask("openChannel", { first: movable.at(-2), second: movable.at(-1) });
  },
  () => ask("post", { message: parcel(), port: anyPort() }),
  () => ask("post", { message: parcel(), port: anyPort() }),
  () => movable.length > 1 && ask("unread", { entry: { message: parcel() }, port: pick(movable) }),
  () =>
    movable.length * lanes.length > 0 && ask("unread", { entry: { lane: { id: pick(lanes) } }, port: pick(movable) }),
  () => oneIn(8) && open("openLane", { port: anyPort(), bytes: 200 + (next() % 9000) }, lanes),
  () => oneIn(8) && open("allocate", { bytes: 1 + (next() % 9000) }, memory),
  () => ask("endLane", { port: anyPort() }),
  () => oneIn(2) && ask("release", { ports: take(movable), memory: take(oneIn(2) ? memory : lanes) }),
  () => oneIn(20) && pinned.length > 1 && ask("release", { ports: [pinned.pop()] }),
  () => oneIn(10) && ask("terminate", { port: anyPort() }),
  () => ask("reserve", { bytes: next() % 2 ** (next() % 23), collected: oneIn(2) }),
  () => ask(pick(["idle", "collected", "flushOutput"])),
  () => oneIn(100) && process.exit(0),
];

for (;;) pick(moves)();
