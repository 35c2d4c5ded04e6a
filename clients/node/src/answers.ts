// How a host call gets its answer.
import { inspect } from "node:util";
import { currentQuestion, type Question } from "./callers.ts";
import { encode } from "./encode.ts";
import { HostError } from "./errors.ts";
import { type Entries, native } from "./native.ts";
import type { Parcel } from "./tape.ts";

export const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === "function";

/** Its own, without those that cannot cross. Its `cause` is not for the script. */
function encodeFields(error: HostError, maxBytes: number): Parcel | null {
  const fields: Entries<unknown> = [];
  for (const key of Object.keys(error)) {
    if (["name", "message", "stack", "cause"].includes(key)) continue;
    try {
      const value: unknown = Reflect.get(error, key);
      encode(value, maxBytes);
      fields.push([key, value]);
    } catch {}
  }
  try {
    return fields.length === 0 ? null : encode(Object.fromEntries(fields), maxBytes);
  } catch {
    return null;
  }
}

export function fail({ ticket, maxBytes }: Question, error: unknown): void {
  if (!(error instanceof HostError)) return native.answerError(ticket, [error]);
  native.answerError(ticket, [error], String(error.name), String(error.message), encodeFields(error, maxBytes));
}

type Give<T> = (question: Question, value: T) => void;

function giveOrFail<T>(question: Question, give: Give<T>, value: T): void {
  try {
    give(question, value);
  } catch (error) {
    fail(question, error);
  }
}

/** Has `give` answer once the sandbox has read enough of its earlier answers. */
function whenRoom<T>(question: Question, give: Give<T>, value: T): void {
  if (native.hasRoom(question.ticket)) giveOrFail(question, give, value);
  else native.onRoom(question.ticket, giveOrFail.bind(undefined, question, give as Give<unknown>, value));
}

export function cannotWait(what: string): HostError {
  const error = new HostError(`${what} is asynchronous, and a blocking call cannot wait for it: use run, load or call`);
  return Object.assign(error, { name: "TypeError" });
}

/** Answers with what `produce` gives: at once, or when its promise has settled. */
export function answer<T>(question: Question, what: string, produce: () => T | PromiseLike<T>, send: Give<T>): void {
  try {
    const result = currentQuestion.run(question, produce);
    if (!isThenable(result)) return send(question, result as T);
    if (question.isBlocking) fail(question, cannotWait(what));
    Promise.resolve(result as PromiseLike<T>).then(
      (value) => whenRoom(question, send, value),
      (error) => whenRoom(question, fail, error),
    );
  } catch (error) {
    fail(question, error);
  }
}

export function sendModule({ ticket }: Question, source: unknown): void {
  if (typeof (source ?? "") !== "string") throw new TypeError("the option modules must give a string or undefined");
  native.answerModule(ticket, (source as string | null) ?? undefined);
}

export function warnOfLogger(error: unknown): void {
  process.emitWarning("A sandbox's onLog threw an exception", { type: "BulkheadWarning", detail: inspect(error) });
}
