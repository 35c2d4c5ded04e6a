// https://nodejs.org/api/assert.html#class-assertassertionerror
import { inspect } from "../console/inspect.ts";
import { validateObject } from "./node.bundle.ts";

export interface Failure {
  message?: unknown;
  actual?: unknown;
  expected?: unknown;
  operator?: string;
  stackStartFn?: unknown;
}

const SHORT_VALUES = 12;
const CONTEXT_LINES = 5;

const HEADINGS: Record<string, string> = {
  strictEqual: "Expected values to be strictly equal:",
  deepStrictEqual: "Expected values to be strictly deep-equal:",
  partialDeepStrictEqual: "Expected values to be partially and strictly deep-equal:",
  deepEqual: "Expected values to be loosely deep-equal:",
  notStrictEqual: 'Expected "actual" to be strictly unequal to:',
  notDeepStrictEqual: 'Expected "actual" not to be strictly deep-equal to:',
  notDeepEqual: 'Expected "actual" not to be loosely deep-equal to:',
};

const show = (value: unknown) =>
  inspect(value, { compact: false, depth: 1000, maxArrayLength: Infinity, sorted: true, customInspect: false });

/** Marks all from the first line that differs to the last. */
function diff(actual: string[], expected: string[]): string {
  const shortest = Math.min(actual.length, expected.length);
  let [before, after] = [0, 0];
  while (before < shortest && actual[before] === expected[before]) before++;
  while (before + after < shortest && actual.at(-1 - after) === expected.at(-1 - after)) after++;
  const middle = (lines: string[], mark: string) => lines.slice(before, lines.length - after).map((it) => mark + it);
  return [
    ...(before > CONTEXT_LINES ? ["..."] : []),
    ...actual.slice(Math.max(before - CONTEXT_LINES, 0), before).map((line) => `  ${line}`),
    ...middle(actual, "+ "),
    ...middle(expected, "- "),
    ...actual.slice(actual.length - after, actual.length - after + CONTEXT_LINES).map((line) => `  ${line}`),
    ...(after > CONTEXT_LINES ? ["..."] : []),
  ].join("\n");
}

function describe({ actual, expected, operator = "" }: Failure): string {
  const [got, wanted, heading] = [show(actual), show(expected), HEADINGS[operator]];
  if (!heading) return `${got} ${operator} ${wanted}`;
  if (operator.startsWith("not")) return `${heading}${got.includes("\n") ? "\n\n" : " "}${got}`;
  if (got === wanted) return `Values have same structure but are not reference-equal:\n\n${got}\n`;
  const isShort = got.length + wanted.length <= SHORT_VALUES && !(got + wanted).includes("\n");
  if (isShort) return `${heading}\n\n${got} !== ${wanted}\n`;
  return `${heading}\n+ actual - expected\n\n${diff(got.split("\n"), wanted.split("\n"))}\n`;
}

export class AssertionError extends Error {
  constructor(failure: Failure) {
    validateObject(failure, "options");
    const { message, actual, expected, operator, stackStartFn } = failure;
    super(message === undefined || message === null ? describe(failure) : `${message}`);
    Object.assign(this, { generatedMessage: !message, code: "ERR_ASSERTION", actual, expected, operator });
    // The stack takes its heading from the name when it is first read.
    Object.defineProperty(this, "name", {
      value: "AssertionError [ERR_ASSERTION]",
      writable: true,
      configurable: true,
    });
    if (stackStartFn) Error.captureStackTrace(this, stackStartFn);
    void this.stack;
    this.name = "AssertionError";
  }
}
