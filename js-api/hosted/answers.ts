// How a call of the host's ends.
import { inspect } from "../console/inspect.ts";
import { DOMException } from "../errors/dom_exception.ts";
import { native } from "../native.ts";
import { isObject } from "../webidl.ts";
import { hostErrors } from "./host_calls.ts";

const LONGEST_NAME = 200;
const LONGEST_TEXT = 8000;

/** A promise of a call that has failed in another way must not settle a later call. */
let currentCall = 0;

export function beginCall(): void {
  currentCall++;
}

function describe(error: unknown): [name: string, message: string, stack: string] {
  if (typeof error === "string") return ["Error", error, ""];
  // All of this may run the script's getters.
  try {
    const { name = "Error", message, stack = "" } = (isObject(error) ? error : {}) as Partial<Error>;
    const isError = native.isNativeError(error) || error instanceof DOMException || typeof message === "string";
    return isError ? [`${name}`, `${message}`, `${stack}`] : ["Error", inspect(error), ""];
  } catch {
    return ["Error", "The script threw something that cannot be described", ""];
  }
}

/** The frames are at the end of a stack, after a message that may be of any length. */
function shorten(text: string): string {
  return text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT / 2)}…${text.slice(-LONGEST_TEXT / 2)}` : text;
}

export function reject(error: unknown): void {
  const [name, message, stack] = describe(error);
  native.rejectCall(
    name.slice(0, LONGEST_NAME),
    shorten(message),
    shorten(stack),
    hostErrors.get(error as object) ?? 0,
  );
}

function resolveNow(value: unknown): void {
  try {
    native.resolveCall(value);
  } catch (error) {
    reject(error);
  }
}

async function resolveLater(promise: unknown, call: number): Promise<void> {
  try {
    const value = await promise;
    if (call === currentCall) resolveNow(value);
  } catch (error) {
    if (call === currentCall) reject(error);
  }
}

export function resolve(value: unknown): void {
  if (typeof (value as PromiseLike<unknown> | undefined)?.then === "function") void resolveLater(value, currentCall);
  else resolveNow(value);
}
