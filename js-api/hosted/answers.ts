// How a call of the host's ends.

import { native } from "../native.ts";
import { isObject } from "../webidl.ts";
import { type Failure, Standing } from "./frames.ts";
import { cancelWaiting, hostErrors } from "./host_calls.ts";
import { sendValue } from "./links.ts";
import { platform } from "./platform.ts";
import { packThrown } from "./thrown.ts";

const LONGEST_NAME = 200;
const LONGEST_TEXT = 8000;

function describe(error: unknown): [name: string, message: string, stack: string] {
  if (typeof error === "string") return ["Error", error, ""];
  // All of this may run the script's getters.
  try {
    const { name = "Error", message, stack = "" } = (isObject(error) ? error : {}) as Partial<Error>;
    return platform.isError(error) || typeof message === "string"
      ? [`${name}`, `${message}`, `${stack}`]
      : ["Error", platform.inspect(error), ""];
  } catch {
    return ["Error", "The script threw something that cannot be described", ""];
  }
}

/** The frames are at the end of a stack, after a message that may be of any length. */
function shorten(text: string): string {
  return text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT / 2)}…${text.slice(-LONGEST_TEXT / 2)}` : text;
}

function failureOf(error: unknown): Failure {
  const [name, message, stack] = describe(error);
  const hostCall = hostErrors.get(error as object) ?? 0;
  return [name.slice(0, LONGEST_NAME), shorten(message), shorten(stack), hostCall, packThrown(error)];
}

export function reject(call: number, error: unknown): void {
  // It has failed already, or the error is one that its interruption has led to.
  if (native.openCall() === 0) return;
  native.rejectCall(...failureOf(error), call);
  cancelWaiting(call);
}

export function takeUncaught(error: unknown, text: string, scope: number): true {
  native.runForCall(scope, () => {
    if (native.standingOf(native.currentCall()) !== Standing.fine) return;
    const call = native.openCall();
    if (call !== 0) return reject(call, error);
    platform.printError(`${text}\n`);
    native.noteLeftoverError(...failureOf(error));
  });
  return true;
}

function resolveNow(call: number, result: unknown, isList: boolean): undefined {
  if (native.openCall() === 0) return;
  try {
    sendValue(result, isList, (value, firstLink, linkCount) => native.resolveCall(call, value, firstLink, linkCount));
  } catch (error) {
    reject(call, error);
  }
}

async function resolveLater(call: number, promise: unknown, isList: boolean): Promise<void> {
  try {
    resolveNow(call, await promise, isList);
  } catch (error) {
    reject(call, error);
  }
}

/** With `isList`, the result is an array of the runtime's own. */
export function resolve(call: number, result: unknown, isList: boolean): undefined {
  if (typeof (result as PromiseLike<unknown> | undefined)?.then !== "function") return resolveNow(call, result, isList);
  // A call from a host function that blocks can be answered only without a microtask.
  const [state, outcome] = platform.stateOf(result) ?? [];
  if (state === 1) return resolveNow(call, outcome, isList);
  if (state === 2) reject(call, outcome);
  void resolveLater(call, result, isList);
}
