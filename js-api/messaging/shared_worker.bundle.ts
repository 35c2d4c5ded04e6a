// https://html.spec.whatwg.org/multipage/workers.html#shared-workers-and-the-sharedworker-interface, for a tab.
// shared_scope.bundle.ts is the worker's side.
import { Format } from "../../ipc/context/supervisor.capnp.ts";
import { type ErrorReport, escalate, fireError } from "../errors/uncaught.ts";
import { defineEventHandlers, EventTarget, hasListeners, observeListeners } from "../events/event_target.ts";
import { native } from "../native.ts";
import { MessageKind } from "../natives.capnp.ts";
import { setImmediate } from "../timers/timers.ts";
import { defineInterface, INTERNAL, isObject, requireArguments, toDictionary, toDomString } from "../webidl.ts";
import { type Ending, Endpoint } from "./endpoint.ts";
import { MessagePort } from "./message_port.ts";
import type { InlineScript } from "./owner.ts";
import { reportOf } from "./worker.ts";
import { cannotLoad, readInlineScript, toFormat, toScriptUrl } from "./worker_script.ts";

declare module "../native.ts" {
  interface Native {
    connectToSharedWorker(port: PlatformObject, url: string, name: string): void;
  }
}

const connections = new Map<string, Connection>();

/** A tab's one channel to a shared worker, however many objects the script makes for that. */
class Connection {
  readonly #key: string;
  readonly #port = new Endpoint(
    (kind, data) => this.#onVerdict(kind === MessageKind.Error ? (data as ErrorReport) : undefined),
    (ending) => this.#onEnd(ending),
  );
  /** Those that were made while the worker's script was loading. Undefined from then on. */
  #early: SharedWorker[] | undefined = [];
  /** Those with an `error` listener and an open port. */
  readonly #watchers = new Set<SharedWorker>();

  constructor(key: string, name: string, script: InlineScript) {
    this.#key = key;
    native.connectToSharedWorker(this.#port, script.url, name);
    // Only the first tab's is used, but none knows whether it is the first.
    native.post(this.#port, MessageKind.Script, script);
    connections.set(key, this);
    this.#updateHold();
  }

  add(worker: SharedWorker, theirs: MessagePort): void {
    this.#early?.push(worker);
    native.post(this.#port, MessageKind.Connect, null, undefined, [theirs]);
  }

  watch(worker: SharedWorker, watches: boolean): void {
    this.#watchers[watches ? "add" : "delete"](worker);
    this.#updateHold();
  }

  /** A shared worker has no `terminate`, so it keeps a tab alive only while the tab could hear from it. */
  #updateHold(): void {
    native.setListening(this.#port, this.#early !== undefined || this.#watchers.size > 0);
  }

  #onVerdict(failure: ErrorReport | undefined): void {
    const early = this.#early ?? [];
    this.#early = undefined;
    this.#updateHold();
    if (failure) fail(early, failure);
  }

  #onEnd({ reason, complaint }: Ending): void {
    native.closePort(this.#port);
    connections.delete(this.#key);
    if (complaint === "") return;
    // The supervisor prints the stop line of one that has run.
    if (reason === "error" && this.#early) fail(this.#early, reportOf(complaint));
    else for (const worker of this.#watchers) fireError(worker, reportOf(complaint));
  }
}

function fail(workers: SharedWorker[], report: ErrorReport): void {
  if (workers.map((worker) => fireError(worker, report)).every(Boolean)) escalate(report);
}

/** A port that tells when the script closes it. */
class WatchedPort extends MessagePort {
  #onClose: (() => void) | undefined;

  static make(onClose: () => void): WatchedPort {
    const port = new WatchedPort(INTERNAL);
    port.#onClose = onClose;
    return port;
  }

  override close(): void {
    super.close();
    this.#onClose?.();
  }
}

Reflect.deleteProperty(WatchedPort.prototype, "constructor");

export class SharedWorker extends EventTarget {
  readonly #port: MessagePort = WatchedPort.make(() => {
    this.#connection?.watch(this, false);
    this.#connection = undefined;
  });
  #connection: Connection | undefined;

  constructor(scriptUrl: unknown, options: unknown = undefined) {
    requireArguments(arguments.length, 1, "SharedWorker");
    super();
    const specifier = toDomString(scriptUrl);
    const settings = isObject(options) || options == null ? options : { name: options };
    const { limits, name = "", permissions, type } = toDictionary(settings, "A worker's options");
    // They would otherwise seem to hold.
    if (limits !== undefined || permissions !== undefined) {
      throw new TypeError("A SharedWorker takes no limits or permissions: it has those of the tab that starts it");
    }
    const workerName = toDomString(name);
    const format = toFormat(type);
    const url = toScriptUrl(specifier);
    const key = JSON.stringify([url, workerName]);

    const theirs = new MessagePort(INTERNAL);
    native.openChannel(this.#port, theirs);
    this.#connection = connections.get(key);
    if (!this.#connection) {
      const source = url.startsWith("file:") ? "" : readInlineScript(url);
      if (source === undefined) {
        theirs.close();
        setImmediate(() => fail([this], reportOf(cannotLoad(url))));
        return;
      }
      this.#connection = new Connection(key, workerName, {
        url,
        source,
        shared: { isModule: format === Format.Module },
      });
    }
    this.#connection.add(this, theirs);
    observeListeners(this, SharedWorker.#onListenersChanged);
  }

  static #onListenersChanged(worker: SharedWorker): void {
    worker.#connection?.watch(worker, hasListeners(worker, "error"));
  }

  get port(): MessagePort {
    return this.#port;
  }
}

defineEventHandlers(SharedWorker.prototype, "error");
defineInterface({ SharedWorker });
