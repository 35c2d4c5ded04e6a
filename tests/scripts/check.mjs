// A small harness for tests that run inside a tab. A test file calls `await test(...)` for each
// check, and `done()` at its end.
let passed = 0;
let failed = 0;

export async function test(name, body) {
  try {
    await body();
    passed++;
  } catch (error) {
    failed++;
    console.error(`FAILED: ${name}\n`, error);
  }
}

export function done() {
  console.log(`${passed} checks passed`);
  process.exit(failed > 0 ? 1 : 0);
}

export function ok(condition, what = "the condition is false") {
  if (!condition) throw new Error(what);
}

function isEqual(a, b, seen) {
  if (Object.is(a, b)) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)) return false;
  if (seen.has(a)) return seen.get(a) === b;
  seen.set(a, b);
  if (a instanceof ArrayBuffer) return isEqual(new Uint8Array(a), new Uint8Array(b), seen);
  if (a instanceof Map || a instanceof Set) return isEqual([...a], [...b], seen);
  if ((a instanceof RegExp || a instanceof Error) && `${a}` !== `${b}`) return false;
  if (typeof a.valueOf?.() !== "object" && !Object.is(a.valueOf?.(), b.valueOf?.())) return false;
  const [keys, otherKeys] = [Object.keys(a), Object.keys(b)];
  if (a.length !== b.length && Array.isArray(a)) return false;
  return keys.length === otherKeys.length && keys.every((key) => key in b && isEqual(a[key], b[key], seen));
}

/** Compares deeply, with prototypes. */
export function equal(actual, expected) {
  if (isEqual(actual, expected, new Map())) return;
  throw Object.assign(new Error("the values differ"), { actual, expected });
}

/** `body` must throw or reject with an error whose name and message match `pattern`. Returns the error. */
export async function throws(body, pattern) {
  try {
    await body();
  } catch (error) {
    ok(pattern.test(`${error}`), `${error} does not match ${pattern}`);
    return error;
  }
  throw new Error(`nothing was thrown, but ${pattern} should have been`);
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The next event of a type. */
export const once = (target, type) => new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));

/** A module worker that runs `body`, a function that uses nothing from outside itself. */
export function startWorker(body, options = {}) {
  return new Worker(`data:text/javascript,${encodeURIComponent(`await (${body})()`)}`, { type: "module", ...options });
}

/** The data of the next `count` messages. */
export function receive(target, count) {
  const received = [];
  return new Promise((resolve) => {
    target.addEventListener("message", function collect({ data }) {
      if (received.push(data) < count) return;
      target.removeEventListener("message", collect);
      resolve(received);
    });
    target.start?.();
  });
}

/** The numbers from zero up to `length`. */
export const range = (length) => Array.from({ length }, (_, i) => i);
