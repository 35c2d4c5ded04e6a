// The events of https://nodejs.org/api/process.html, and what else of `process` few scripts use.
import type { EventTarget } from "../events/event_target.ts";
import type { ErrorEvent, PromiseRejectionEvent } from "../events/events.ts";
import { native } from "../native.ts";
import { ending } from "../process/exit.ts";
import { process as basics } from "../process/process.ts";
import { nextTick } from "../timers/timers.ts";
import { invalidArgType } from "./node.bundle.ts";
import { EventEmitter } from "./node_events.bundle.ts";

declare module "../native.ts" {
  interface Native {
    heapUsage(): [total: number, used: number, external: number];
  }
}

interface Warning {
  type?: string;
  code?: string;
  detail?: string;
}

const process = basics as typeof basics & EventEmitter & { noDeprecation?: boolean };

export function emitWarning(text: unknown, kind?: string | Warning, givenCode?: string): void {
  if (typeof text !== "string" && !(text instanceof Error))
    throw invalidArgType("warning", "a string or an Error", text);
  const { type, ...details }: Warning = typeof kind === "object" ? { ...kind } : { type: kind, code: givenCode };
  const warning: Error & Warning =
    typeof text === "string" ? Object.assign(new Error(text), { name: type || "Warning" }, details) : text;
  if (warning.name === "DeprecationWarning" && process.noDeprecation) return;
  nextTick(() => {
    const { code, detail } = warning;
    process.stderr.write(`${code ? `[${code}] ` : ""}${warning}\n${detail ? `${detail}\n` : ""}`);
    process.emit("warning", warning);
  });
}

/** A context cannot see its resident size, so `rss` is what the engine holds. */
export function memoryUsage(): object {
  const [heapTotal, heapUsed, external] = native.heapUsage();
  return { rss: heapTotal + external, heapTotal, heapUsed, external };
}

function emitUncaught(error: unknown, origin: string): boolean {
  process.emit("uncaughtExceptionMonitor", error, origin);
  return process.emit("uncaughtException", error, origin);
}

function hearOfErrors(): void {
  const scope = globalThis as unknown as EventTarget;
  scope.addEventListener("error", (event: ErrorEvent) => {
    if (emitUncaught(event.error, "uncaughtException")) event.preventDefault();
  });
  scope.addEventListener("unhandledrejection", (event: PromiseRejectionEvent) => {
    const { reason, promise } = event;
    if (process.emit("unhandledRejection", reason, promise) || emitUncaught(reason, "unhandledRejection")) {
      event.preventDefault();
    }
  });
  scope.addEventListener("rejectionhandled", ({ promise }: PromiseRejectionEvent) =>
    process.emit("rejectionHandled", promise),
  );
}

// The first step fails if the script has frozen `process`.
if (Reflect.setPrototypeOf(process, Object.create(EventEmitter.prototype))) {
  Reflect.apply(EventEmitter, process, []);
  ending.emit = (name, code) => process.emit(name, code);
  hearOfErrors();
}

export default process;
