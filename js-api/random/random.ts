// V8's own generator cannot be seeded again, so every fork would draw the same numbers from it.
import { native } from "../native.ts";
import { defineHidden } from "../webidl.ts";

/** The state of sfc32, from PractRand. It is seeded at the first draw, which is after the fork. */
const state = new Int32Array(4);
let seeded = false;

/** For each fork of a template. */
export function forgetSeed(): void {
  seeded = false;
}

function next(): number {
  const a = state[0] as number;
  const b = state[1] as number;
  const c = state[2] as number;
  const counter = state[3] as number;
  const result = (((a + b) | 0) + counter) | 0;
  state[0] = b ^ (b >>> 9);
  state[1] = c + (c << 3);
  state[2] = ((c << 21) | (c >>> 11)) + result;
  state[3] = counter + 1;
  return result;
}

const { random } = {
  random(): number {
    if (!seeded) {
      native.fillRandom(state);
      seeded = true;
    }
    return ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
  },
};

defineHidden(Math, "random", random);
