// What becomes of an error that no script catches:
// https://html.spec.whatwg.org/multipage/webappapis.html#report-an-exception

import { Stream } from "../../ipc/context/vitals.capnp.ts";
import { inspect } from "../console/inspect.ts";
import { embedding } from "../embedding/embedding.ts";
import { evenIfInterrupted } from "../embedding/unwinding.ts";
import { creatingCallOf, dispatchTrusted } from "../events/event_target.ts";
import { ErrorEvent, PromiseRejectionEvent } from "../events/events.ts";
import { job } from "../global/job.ts";
import { inspector } from "../inspector/inspector.ts";
import { postToOwner } from "../messaging/owner.ts";
import { native, type Place } from "../native.ts";
import { MessageKind } from "../natives.capnp.ts";
import { exit, noteFailure } from "../process/exit.ts";
import { pathToFileUrl } from "../url/file_url.ts";
import { requireArguments } from "../webidl.ts";
import { DOMException } from "./dom_exception.ts";
import { blame } from "./stack.ts";

/** An error as its worker's owner learns of it. */
export interface ErrorReport {
  message: string;
  filename: string;
  lineno: number;
  colno: number;
  /** Null if it cannot be cloned. */
  error: unknown;
  /** What to print if nobody handles it. */
  text: string;
}

const LONGEST_QUOTED_LINE = 200;

/** A handler's own exception does not go to the handlers again. */
let inErrorHandler = false;

/** In a sandbox, a worker's error belongs to the call that made the worker. */
const callsOfReports = new WeakMap<object, number>();

function quote([file, line, column, sourceLine]: Place): string {
  if (file === "") return "";
  if (sourceLine.trim() === "" || sourceLine.length > LONGEST_QUOTED_LINE) return `${file}:${line}\n`;
  return `${file}:${line}\n${sourceLine}\n${sourceLine.slice(0, column - 1).replace(/[^\t]/g, " ")}^\n`;
}

/** `inspect` puts an error in brackets if its stack has no frame. */
function withoutBrackets(details: string, { stack }: Error): string {
  if (typeof stack !== "string" || stack.includes("\n    at ") || !details.startsWith("[")) return details;
  const ending = `${stack.slice(Math.max(stack.lastIndexOf("\n"), stack.indexOf(": ")) + 1).trimStart()}]`;
  const found = details.indexOf(ending);
  if (found < 0) return details;
  return details.slice(1, found + ending.length - 1) + details.slice(found + ending.length);
}

function describe(error: unknown, thrownAt: Place, heading: string): ErrorReport {
  let place: Place = ["", 0, 0, ""];
  let summary = "exception that cannot be described";
  let details = summary;
  try {
    // All of this may run the script's getters.
    place = blame(error, thrownAt);
    const isError = native.isNativeError(error) || error instanceof DOMException;
    summary = isError ? `${error}` : inspect(error);
    details = summary;
    details = inspect(error, { colors: job.colorErr });
    if (isError) details = withoutBrackets(details, error as Error);
  } catch {}
  const [file, lineno, colno] = place;
  const filename = file.startsWith("/") ? pathToFileUrl(file) : file;
  return {
    message: `${heading} ${summary}`,
    filename,
    lineno,
    colno,
    error,
    text: `${quote(place)}${heading} ${details}`,
  };
}

/** Fires `error` at a Worker or the global object. True unless a handler called `preventDefault()`. */
export function fireError(target: object, report: Partial<ErrorReport>): boolean {
  callsOfReports.set(report, creatingCallOf(target));
  return dispatchTrusted(target, new ErrorEvent("error", { ...report, cancelable: true }));
}

function fireErrorAtGlobal(report: ErrorReport): boolean {
  if (inErrorHandler) return true;
  const finish = evenIfInterrupted(() => {
    inErrorHandler = false;
  });
  inErrorHandler = true;
  try {
    return fireError(globalThis, { ...report });
  } finally {
    finish();
  }
}

export function passToOwner(report: ErrorReport): void {
  try {
    postToOwner(MessageKind.Error, report);
  } catch {
    postToOwner(MessageKind.Error, { ...report, error: null });
  }
}

/** What a worker does with an error that it has not handled. */
let passUp = passToOwner;

/** For a shared worker, which has no one owner. */
export function divertErrors(handler: typeof passUp): void {
  passUp = handler;
}

function passToHost(report: ErrorReport): boolean {
  const { error, message, text } = report;
  return embedding.takeUncaught(error === null ? message : error, text, callsOfReports.get(report) ?? 0);
}

export const summaryOf = ({ message }: ErrorReport) => message.replace(/^Uncaught (\(in promise\) )?/, "");

/** The tab goes on, but its reason will be `error`. */
export function failTab(report: ErrorReport): void {
  native.print(Stream.Err, `${report.text}\n`);
  noteFailure(summaryOf(report));
}

function giveUp(report: ErrorReport): void {
  inspector?.reportError(report.text, report.filename, report.lineno, report.colno);
  if (job.isWorker) {
    passUp(report);
  } else if (!passToHost(report)) {
    failTab(report);
    exit(1);
  }
}

export function reportException(error: unknown, place: Place): void {
  const report = describe(error, place, "Uncaught");
  if (fireErrorAtGlobal(report)) giveUp(report);
}

export function reportError(...args: [error: unknown]): void {
  requireArguments(args.length, 1, "reportError");
  reportException(args[0], native.placeOf(args[0]));
}

/** The script cannot start or cannot finish, so the context ends whoever handles the error. */
export function reportFatal(error: unknown, place: Place = native.placeOf(error)): never {
  giveUp(describe(error, place, "Uncaught"));
  return exit(1);
}

export function reportRejection(promise: Promise<unknown>, reason: unknown, place: Place): void {
  const event = new PromiseRejectionEvent("unhandledrejection", { promise, reason, cancelable: true });
  if (dispatchTrusted(globalThis, event)) giveUp(describe(reason, place, "Uncaught (in promise)"));
}

export function reportHandledRejection(promise: Promise<unknown>, reason: unknown): void {
  dispatchTrusted(globalThis, new PromiseRejectionEvent("rejectionhandled", { promise, reason }));
}

/** An error of one of this context's workers, which no handler on the `Worker` has taken. */
export function escalate(report: ErrorReport): void {
  if (!fireErrorAtGlobal(report)) return;
  if (job.isWorker) passUp(report);
  else if (!passToHost(report)) failTab(report);
}
