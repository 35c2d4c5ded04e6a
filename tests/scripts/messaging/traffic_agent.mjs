// A worker of random_traffic.test.mjs. It throws if a message is missing, repeated, out of order or damaged.
import { equal, ok, sleep } from "../check.mjs";
import { seeded } from "../random.mjs";

const ports = new Map();
const heard = new Map();
const news = new BroadcastChannel("news");
let me, random, ledger;
let acting = true;
let draining = false;

const peerOf = (end) => end ^ 1;
const letterOf = (serial) => String.fromCharCode(65 + (serial % 26));

function adopt(end, port) {
  ports.set(end, port);
  Atomics.store(ledger.holder, end, me);
  if (draining || random.oneIn(3)) listen(end);
}

function giveUp(end) {
  const port = ports.get(end);
  ports.delete(end);
  Atomics.store(ledger.holder, end, 0);
  return port;
}

/** At the end, one side of each channel closes once it has had everything, and the other must see that. */
function closeIfDrained(end) {
  if (draining && end % 2 === 0 && ledger.received[end] >= ledger.returned[peerOf(end)]) giveUp(end).close();
}

function listen(end) {
  const port = ports.get(end);
  port.onmessage = ({ data: { to, serial, size, text, bytes, carried }, ports: [attached] }) => {
    ok(ports.get(end) === port, `end ${end} got a message after it was closed or moved`);
    equal([to, serial], [end, Atomics.add(ledger.received, end, 1)]);
    if (bytes) equal([bytes.length, bytes[0], bytes.at(-1)], [size, serial % 256, serial % 256]);
    else ok(text === letterOf(serial).repeat(size), "a text is damaged");
    if (carried !== undefined) adopt(carried, attached);
    closeIfDrained(end);
    // Also from inside a delivery, with the rest of its batch or lane behind it.
    if (acting && random.oneIn(300)) move(end);
  };
  port.onmessageerror = () => ok(false, "a message could not be read");
  port.onclose = () => {
    const [received, peer] = [ledger.received[end], peerOf(end)];
    ok(received >= ledger.returned[peer] && received <= ledger.begun[peer], `end ${end} closed too early`);
    giveUp(end).close();
  };
  closeIfDrained(end);
}

function post(end, { size = 1, Memory, carried }) {
  const serial = Atomics.add(ledger.begun, end, 1);
  const message = { to: peerOf(end), serial, size, carried };
  const transfer = carried === undefined ? [] : [giveUp(carried)];
  if (Memory) message.bytes = new Uint8Array(new Memory(size)).fill(serial);
  else message.text = letterOf(serial).repeat(size);
  if (Memory === ArrayBuffer) transfer.push(message.bytes.buffer);
  ports.get(end).postMessage(message, transfer);
  Atomics.add(ledger.returned, end, 1);
}

/** A lane opens after 16 plain messages or for one of 64 kB, and a clone over 1 MB is spilled. */
function postBurst(end) {
  const [count, largest] = random.pick([
    [3, 100],
    [40, 100],
    [600, 200],
    [40, 8000],
    [3, 200_000],
  ]);
  for (let left = 1 + random.below(count); left > 0; left--) post(end, { size: random.below(largest) });
}

function move(end) {
  const older = [...ports.keys()].filter((other) => other >> 1 < end >> 1);
  if (older.length === 0 || random.oneIn(2)) postMessage({ command: "adopt", end }, [giveUp(end)]);
  else post(random.pick(older), { carried: end, size: random.oneIn(20) ? 1_100_000 : 1 });
}

function open() {
  const end = 2 * Atomics.add(ledger.channels, 0, 1);
  const { port1, port2 } = new MessageChannel();
  adopt(end, port1);
  adopt(end + 1, port2);
}

function broadcast() {
  const serial = Atomics.add(ledger.broadcastsBegun, me, 1);
  news.postMessage({ from: me, serial, text: "x".repeat(random.oneIn(60) ? 1_100_000 : 10) });
  Atomics.add(ledger.broadcastsReturned, me, 1);
}

function act() {
  const end = random.pick([...ports.keys()]);
  const choice = random.below(100);
  if (end === undefined || choice < 6) open();
  else if (choice < 44) postBurst(end);
  else if (choice < 46) post(end, { size: 1_100_000 });
  else if (choice < 52) post(end, { size: random.pick([1, 5000, 300_000]), Memory: ArrayBuffer });
  else if (choice < 54) post(end, { size: 5000, Memory: SharedArrayBuffer });
  else if (choice < 74) move(end);
  else if (choice < 88) listen(end);
  else if (choice < 90) giveUp(end).close();
  else broadcast();
}

const commands = {
  join(data) {
    ({ number: me, ledger } = data);
    random = seeded(data.seed);
    // A broadcast that began before this channel was open may or may not be heard.
    const firstDue = ledger.broadcastsBegun.slice();
    for (const [from, serial] of firstDue.entries()) if (from !== me) heard.set(from, serial);
    news.onmessage = ({ data: { from, serial } }) => {
      if (serial < firstDue[from]) return;
      equal(serial, heard.get(from));
      heard.set(from, serial + 1);
    };
  },
  adopt: ({ end }, port) => adopt(end, port),
  act() {
    for (let i = 0; i < 8; i++) act();
    postMessage("acted");
  },
  /** Dies with messages on their way. */
  flood({ how }) {
    for (let i = 0; i < 15; i++) act();
    if (how === "close") close();
    else if (how === "exit") process.exit(0);
    else if (how === "hoard") new ArrayBuffer(500 << 20);
    else for (let i = 0; ; i++) if (i < 100) act();
  },
  stop() {
    acting = false;
    postMessage("stopped");
  },
  drain() {
    draining = true;
    for (const end of [...ports.keys()]) listen(end);
    postMessage("draining");
  },
  async hearAll() {
    for (const from of heard.keys()) while (heard.get(from) < ledger.broadcastsReturned[from]) await sleep(1);
    postMessage("heard");
  },
};

self.onmessage = ({ data, ports: [port] }) => commands[data.command](data, port);
