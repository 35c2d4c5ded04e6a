// https://html.spec.whatwg.org/multipage/workers.html#dedicated-workers-and-the-worker-interface

import { Stream } from "../../ipc/context/vitals.capnp.ts";
import { shareBlobUrls } from "../blob/object_urls.ts";
import { type ErrorReport, escalate, fireError } from "../errors/uncaught.ts";
import { defineEventHandlers, EventTarget, hasListeners } from "../events/event_target.ts";
import { native } from "../native.ts";
import { MessageKind } from "../natives.capnp.ts";
import { toNarrowing } from "../permissions/permissions.ts";
import { setImmediate } from "../timers/timers.ts";
import { fileUrlToPath } from "../url/file_url.ts";
import { defineInterface, requireArguments, toDictionary, toDomString } from "../webidl.ts";
import { firstLineOf, type Outcome, Watch } from "./accidents.ts";
import { type Ending, Endpoint } from "./endpoint.ts";
import { fireMessage } from "./message_event.ts";
import type { InlineScript } from "./owner.ts";
import { postMessageOn } from "./post_message.ts";
import { toLimits } from "./worker_limits.ts";
import { cannotLoad, readInlineScript, toFormat, toScriptUrl } from "./worker_script.ts";

/** For the `error` event of a worker that the supervisor has stopped, or that never ran. */
export function reportOf(complaint: string): ErrorReport {
  const message = firstLineOf(complaint);
  return { message, filename: "", lineno: 0, colno: 0, error: new Error(message), text: complaint };
}

export class Worker extends EventTarget {
  readonly #port = new Endpoint(
    (kind, data, ports, time) => {
      if (kind === MessageKind.Error) this.#onError(data as ErrorReport);
      else fireMessage(this, kind, data, ports, true, time);
    },
    (ending) => this.#onEnd(ending),
  );
  readonly #watch = new Watch();
  #terminated = false;

  constructor(scriptUrl: unknown, options: unknown = undefined) {
    requireArguments(arguments.length, 1, "Worker");
    super();
    const specifier = toDomString(scriptUrl);
    const { limits, name = "", permissions, type } = toDictionary(options, "A worker's options");
    const format = toFormat(type);
    const url = toScriptUrl(specifier);
    const settings = [toDomString(name), format, toLimits(limits), toNarrowing(permissions)] as const;
    const source = url.startsWith("file:") ? undefined : readInlineScript(url);
    shareBlobUrls();
    if (url.startsWith("file:")) {
      native.spawnWorker(this.#port, fileUrlToPath(url), url, ...settings);
      return;
    }
    if (source === undefined) {
      const complaint = cannotLoad(url);
      setImmediate(() =>
        this.#onEnd({ reason: "error", complaint, cpuMs: 0, wallMs: 0, peakBytes: 0, isAccident: false }),
      );
      return;
    }
    native.spawnWorker(this.#port, "", "", ...settings);
    native.post(this.#port, MessageKind.Script, { url, source } satisfies InlineScript);
  }

  #onError(report: ErrorReport): void {
    if (fireError(this, report)) escalate(report);
  }

  #onEnd(ending: Ending): void {
    const { reason, complaint } = ending;
    native.closePort(this.#port);
    this.#watch.onEnd(ending, this.#terminated || hasListeners(this, "error"));
    if (complaint === "" || this.#terminated) return;
    const report = reportOf(complaint);
    // A worker that could not start is the tab's error. One that met its limit is not.
    if (reason === "error") this.#onError(report);
    else if (fireError(this, report)) native.print(Stream.Err, `${complaint}\n`);
  }

  /** Resolves after the worker's last message has been delivered. */
  get closed(): Promise<Outcome> {
    return this.#watch.closed;
  }

  postMessage(message: unknown, transfer: unknown = undefined): void {
    requireArguments(arguments.length, 1, "postMessage");
    postMessageOn(this.#port, message, transfer);
  }

  terminate(): void {
    this.#terminated = true;
    native.terminateWorker(this.#port);
  }
}

defineEventHandlers(Worker.prototype, "message", "messageerror", "error");
defineInterface({ Worker });
