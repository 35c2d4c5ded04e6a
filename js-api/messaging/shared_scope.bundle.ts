// https://html.spec.whatwg.org/multipage/workers.html#shared-workers-and-the-sharedworkerglobalscope-interface
import { divertErrors, type ErrorReport, failTab, passToOwner, summaryOf } from "../errors/uncaught.ts";
import { defineEventHandlers, dispatchTrusted } from "../events/event_target.ts";
import { job } from "../global/job.ts";
import { leaveDedicatedScope, WorkerGlobalScope } from "../global/scope.ts";
import type { Source } from "../modules/source_kinds.ts";
import { readSources } from "../modules/sources.ts";
import { MessageKind } from "../natives.capnp.ts";
import { setImmediate } from "../timers/timers.ts";
import { defineHidden, defineInterface } from "../webidl.ts";
import { noteAccident } from "./accidents.ts";
import { MessageEvent } from "./message_event.ts";
import { hearOwnerAs, postToOwner } from "./owner.ts";

class SharedWorkerGlobalScope extends WorkerGlobalScope {}

defineInterface({ SharedWorkerGlobalScope });

/** Its tabs hear only its first message, which says whether its script has loaded. */
let hasGivenVerdict = false;
let hasFailed = false;

const LONGEST_SUMMARY = 4000;

/** The supervisor hears of it at once, since a worker that is stopped has no last words. */
function fail(report: ErrorReport): void {
  if (!hasFailed) noteAccident(["error", summaryOf(report).slice(0, LONGEST_SUMMARY)]);
  hasFailed = true;
  failTab(report);
}

export function becomeSharedWorker(): void {
  leaveDedicatedScope(SharedWorkerGlobalScope.prototype);
  defineHidden(globalThis, "SharedWorkerGlobalScope", SharedWorkerGlobalScope);
  defineEventHandlers(globalThis, "connect");
  hearOwnerAs("connect", (kind, _data, ports = []) => {
    if (kind !== MessageKind.Connect) return;
    dispatchTrusted(globalThis, new MessageEvent("connect", { data: "", ports, source: ports[0] }), true);
  });
  divertErrors((report) => {
    if (hasGivenVerdict) fail(report);
    else passToOwner(report);
    hasGivenVerdict = true;
  });
  setImmediate(() => {
    if (!hasGivenVerdict) postToOwner(MessageKind.Message, null);
    hasGivenVerdict = true;
  });
}

/** It has the grants of a tab, and so reads its script by itself. */
export function readOwnFile(url: string): Source {
  const source = (readSources([url])[0] as () => Source)();
  job.path = source.path;
  return source;
}
