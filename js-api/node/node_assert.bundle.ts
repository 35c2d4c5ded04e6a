// https://nodejs.org/api/assert.html
import { inspect } from "../console/inspect.ts";
import { AssertionError, type Failure } from "./assertion_error.ts";
import { isDeepEqual } from "./deep_equal.bundle.ts";
import { invalidArgType, nodeError, validateFunction } from "./node.bundle.ts";

type Test = (actual: unknown, expected: unknown) => boolean;
/** What was thrown, if anything was. */
type Thrown = [error: unknown] | [];

/** `generated` is the message if the caller gave none. */
function fail(failure: Failure, generated?: string): never {
  if (failure.message instanceof Error) throw failure.message;
  const error = new AssertionError({ ...failure, message: failure.message ?? generated });
  throw Object.assign(error, { generatedMessage: failure.message === undefined || failure.message === null });
}

function comparison(operator: string, test: Test, outcome = true) {
  return (...args: [actual: unknown, expected: unknown, message?: unknown]): void => {
    if (args.length < 2) {
      throw nodeError(TypeError, "ERR_MISSING_ARGS", 'The "actual" and "expected" arguments must be specified');
    }
    const [actual, expected, message] = args;
    if (test(actual, expected) !== outcome) fail({ actual, expected, message, operator });
  };
}

function matching(operator: string, outcome: boolean) {
  return (actual: unknown, expected: unknown, message?: unknown): void => {
    if (!(expected instanceof RegExp)) throw invalidArgType("regexp", "an instance of RegExp", expected);
    if (typeof actual === "string" && expected.test(actual) === outcome) return;
    const fault = outcome ? "did not match" : "was expected to not match";
    const text = `The input ${fault} the regular expression ${expected}. Input:\n\n${inspect(actual)}\n`;
    fail({ actual, expected, message, operator }, text);
  };
}

function ok(value: unknown, message?: unknown): void {
  if (!value)
    fail({ actual: value, expected: true, message, operator: "==" }, "The expression evaluated to a falsy value");
}

/** Why the error is not what was expected. Undefined if it is. */
function mismatchOf(error: unknown, expected: unknown): string | undefined {
  if (expected instanceof RegExp) {
    if (expected.test(String(error))) return undefined;
    return `The input did not match the regular expression ${expected}. Input:\n\n${inspect(String(error))}\n`;
  }
  if (typeof expected === "function") {
    if (expected.prototype !== undefined && error instanceof expected) return undefined;
    if (expected === Error || expected.prototype instanceof Error) {
      return `The error is expected to be an instance of "${expected.name}". Received ${inspect(error)}`;
    }
    return expected.call({}, error) === true ? undefined : 'The validation function is expected to return "true"';
  }
  if (typeof expected !== "object") throw invalidArgType("error", "a function, Error, RegExp or Object", expected);
  for (const key of [...Object.keys(expected as object), ...(expected instanceof Error ? ["name", "message"] : [])]) {
    const [got, wanted] = [Object(error)[key], Object(expected)[key]];
    if (typeof got === "string" && wanted instanceof RegExp && wanted.test(got)) continue;
    if (key in Object(error) && isDeepEqual(got, wanted, "strict")) continue;
    return `The error's "${key}" is ${inspect(got)}, but is expected to be ${inspect(wanted)}`;
  }
  return undefined;
}

const nounOf = (operator: string) => (/throw/i.test(operator) ? "exception" : "rejection");

function expectError(operator: string, thrown: Thrown, expected?: unknown, message?: unknown): void {
  if (typeof expected === "string") [expected, message] = [undefined, expected];
  if (thrown.length === 0) {
    const name = (expected as Error | undefined)?.name;
    const text = `Missing expected ${nounOf(operator)}${name ? ` (${name})` : ""}${message ? `: ${message}` : "."}`;
    fail({ expected, operator, message: text });
  }
  const mismatch = expected === undefined || expected === null ? undefined : mismatchOf(thrown[0], expected);
  if (mismatch) fail({ actual: thrown[0], expected, message, operator }, mismatch);
}

function expectNoError(operator: string, thrown: Thrown, expected?: unknown, message?: unknown): void {
  if (thrown.length === 0) return;
  if (typeof expected === "string") [expected, message] = [undefined, expected];
  const [actual] = thrown;
  if (expected && mismatchOf(actual, expected)) throw actual;
  const heading = `Got unwanted ${nounOf(operator)}${message ? `: ${message}` : "."}`;
  fail({ actual, expected, operator, message: `${heading}\nActual message: "${Object(actual).message}"` });
}

function thrownBy(body: unknown): Thrown {
  validateFunction(body, "fn");
  try {
    body();
    return [];
  } catch (error) {
    return [error];
  }
}

async function rejectionOf(body: unknown): Promise<Thrown> {
  const promise = typeof body === "function" ? body() : body;
  if (typeof promise?.then !== "function")
    throw invalidArgType("promiseFn", "a promise, or a function that returns one", promise);
  try {
    await promise;
    return [];
  } catch (error) {
    return [error];
  }
}

// biome-ignore lint/suspicious/noDoubleEquals: that is what loose means
const isLooselyEqual: Test = (a, b) => a == b || Object.is(a, b);
const isLooselyDeepEqual: Test = (a, b) => isDeepEqual(a, b, "loose");
const isStrictlyDeepEqual: Test = (a, b) => isDeepEqual(a, b, "strict");

const methods = {
  AssertionError,
  equal: comparison("==", isLooselyEqual),
  notEqual: comparison("!=", isLooselyEqual, false),
  deepEqual: comparison("deepEqual", isLooselyDeepEqual),
  notDeepEqual: comparison("notDeepEqual", isLooselyDeepEqual, false),
  strictEqual: comparison("strictEqual", Object.is),
  notStrictEqual: comparison("notStrictEqual", Object.is, false),
  deepStrictEqual: comparison("deepStrictEqual", isStrictlyDeepEqual),
  notDeepStrictEqual: comparison("notDeepStrictEqual", isStrictlyDeepEqual, false),
  partialDeepStrictEqual: comparison("partialDeepStrictEqual", (a, b) => isDeepEqual(a, b, "partial")),
  match: matching("match", true),
  doesNotMatch: matching("doesNotMatch", false),
  fail: (message?: unknown) => fail({ message, operator: "fail" }, "Failed"),
  throws: (body: unknown, ...rest: unknown[]) => expectError("throws", thrownBy(body), ...rest),
  doesNotThrow: (body: unknown, ...rest: unknown[]) => expectNoError("doesNotThrow", thrownBy(body), ...rest),
  rejects: async (body: unknown, ...rest: unknown[]) => expectError("rejects", await rejectionOf(body), ...rest),
  doesNotReject: async (body: unknown, ...rest: unknown[]) =>
    expectNoError("doesNotReject", await rejectionOf(body), ...rest),
  ifError(actual: unknown): void {
    if (actual === undefined || actual === null) return;
    const message = `ifError got unwanted exception: ${(actual as Error).message || inspect(actual)}`;
    fail({ actual, expected: null, operator: "ifError", message });
  },
};

export const strict = Object.assign(ok.bind(undefined), methods, {
  ok,
  equal: methods.strictEqual,
  notEqual: methods.notStrictEqual,
  deepEqual: methods.deepStrictEqual,
  notDeepEqual: methods.notDeepStrictEqual,
});
Object.assign(strict, { strict });

export default Object.assign(ok, methods, { ok, strict });
