// How a call of the host's ends.

import { Stream } from "../../ipc/context/vitals.capnp.ts";
import { inspect } from "../console/inspect.ts";
import { native } from "../native.ts";
import { isObject } from "../webidl.ts";
import type { Failure } from "./frames.ts";
import { cancelWaiting, hostErrors, startWaiting } from "./host_calls.ts";
import { isError, packThrown } from "./thrown.ts";

const LONGEST_NAME = 200;
const LONGEST_TEXT = 8000;

let hasFailed = false;

export function beginCall(): void {
  hasFailed = false;
  startWaiting();
}

function describe(error: unknown): [name: string, message: string, stack: string] {
  if (typeof error === "string") return ["Error", error, ""];
  // All of this may run the script's getters.
  try {
    const { name = "Error", message, stack = "" } = (isObject(error) ? error : {}) as Partial<Error>;
    return isError(error) || typeof message === "string"
      ? [`${name}`, `${message}`, `${stack}`]
      : ["Error", inspect(error), ""];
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

export function reject(error: unknown): void {
  if (hasFailed) return;
  hasFailed = true;
  native.rejectCall(...failureOf(error));
  cancelWaiting();
}

export function takeUncaught(error: unknown, text: string, call: number): true {
  native.runForCall(call, () => {
    if (native.openCall() !== 0) return reject(error);
    native.print(Stream.Err, `${text}\n`);
    native.noteLeftoverError(...failureOf(error));
  });
  return true;
}

function resolveNow(value: unknown): void {
  try {
    native.resolveCall(value);
  } catch (error) {
    reject(error);
  }
}

/** A promise of a call that has failed in another way must not settle a later call. */
async function resolveLater(promise: unknown): Promise<void> {
  try {
    const value = await promise;
    if (native.openCall() !== 0) resolveNow(value);
  } catch (error) {
    if (native.openCall() !== 0) reject(error);
  }
}

export function resolve(value: unknown): void {
  if (typeof (value as PromiseLike<unknown> | undefined)?.then === "function") void resolveLater(value);
  else resolveNow(value);
}
