// What the attacks in cases/hostile.cases are written with. Structs are in Cap'n Proto's JSON form.
//
// From raw.cc, to be used as they are:
//   raw.send(bytes)        writes to the supervisor's socket, after which `ask` may fail
//   raw.discardAnswers()   reads what has arrived there, and drops it
//   raw.allocate(bytes), raw.openLane(bytes, port)   map new shared memory, without asking for room
//   raw.openFileSlot()     has the file slot served, and the first time gives its memory
//   raw.touch(bytes)       takes memory without asking or telling
//   raw.ignoreRequests(), raw.sleep(ms), raw.hangUp(), raw.makeSocket(), raw.crash()
const { raw } = globalThis;

/** Far above the numbers that the context's own calls take. */
let lastQuestion = 1 << 20;

export const MB = 2 ** 20;

/** Little-endian 32-bit numbers. A frame starts with its count of segments less one, then their sizes in words. */
export const ints = (...values) => new Uint32Array(values);

/** The frame of any message of rpc.capnp. */
export const frame = (message) => new Uint8Array(raw.encode(JSON.stringify(message)));

/** The frame of a call on the supervisor. `changes` replace fields of rpc.capnp's `Call`. */
export function call(method, params = {}, changes = {}) {
  const fields = { questionId: ++lastQuestion, target: { importedCap: 0 }, noPromisePipelining: true, ...changes };
  return new Uint8Array(raw.encode(JSON.stringify({ call: fields }), method, JSON.stringify(params)));
}

/** Sends frames in one write. */
export function send(...frames) {
  const all = new Uint8Array(frames.reduce((bytes, part) => bytes + part.length, 0));
  let at = 0;
  for (const part of frames) {
    all.set(part, at);
    at += part.length;
  }
  raw.send(all);
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Sends `make(0)`, `make(1)` and so on for ever, and reads the answers. */
export function flood(make) {
  for (let index = 0; ; ) {
    send(...times(32, () => make(index++)));
    raw.discardAnswers();
  }
}

/** Makes a call in the proper way, and returns its results. */
export const ask = (method, params = {}) => JSON.parse(raw.ask(method, JSON.stringify(params)));

/** A `Message` of that many bytes. */
export const message = (bytes = 1, rest = {}) => ({ clone: { inline: Array(bytes).fill(0) }, ...rest });

/** Each field of `Vitals`, as a view that starts at it. */
export const vitals = new Proxy({}, { get: (_, name) => new DataView(raw.vitals(), raw.offsetInVitals(name)) });

/** Writes to a ring (ipc/base/ring.h) with no regard for its rules. */
export class Ring {
  static #HEADER_BYTES = 192;

  constructor(buffer, offset = 0, end = buffer.byteLength) {
    this.header = new BigUint64Array(buffer, offset, Ring.#HEADER_BYTES / 8);
    this.words = new BigUint64Array(buffer, offset + Ring.#HEADER_BYTES, (end - offset - Ring.#HEADER_BYTES) / 8);
  }

  set tail(position) {
    Atomics.store(this.header, 0, BigInt(position));
  }

  get head() {
    return Number(Atomics.load(this.header, 8));
  }

  /** Puts 64-bit words at the start of the ring, and publishes them. */
  publish(...words) {
    this.words.set(words.map(BigInt));
    this.tail = 8 * words.length;
  }
}

export const outputRing = () =>
  new Ring(raw.vitals(), raw.offsetInVitals("outputRing"), raw.offsetInVitals("lastWords"));

/** The same 32-bit numbers on each run. */
export function seeded(state) {
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return state >>> 0;
  };
}
