import { Format } from "../../ipc/context/supervisor.capnp.ts";
import { loadBundle } from "../lazy/lazy.ts";
import { connectToOwner, type InlineScript, receiveScript } from "../messaging/owner.ts";
import { runMain } from "../modules/main.ts";
import type { Source } from "../modules/source_kinds.ts";
import { toSource } from "../modules/sources.ts";
import { standardStreams } from "../process/stdio.ts";
import { makeTerminal } from "../process/terminal.ts";
import { suffixOf } from "../url/file_url.ts";
import { type JobFields, job } from "./job.ts";
import { shapeGlobalScope } from "./scope.ts";

const sharedScope = () => loadBundle<typeof import("../messaging/shared_scope.bundle.ts")>("shared_scope");

function toInlineSource(script: InlineScript | undefined): Source {
  if (!script) throw new Error("The worker's script did not arrive");
  if (script.url.startsWith("file:")) return sharedScope().readOwnFile(script.url);
  return { url: script.url, path: "", text: script.source, format: Format.Detect, isJson: false };
}

/** A context's first task. */
export function start(fields: JobFields, connect = connectToOwner): void {
  const [code, path, url, name, format, isWorker, cwd, args, cores, colorOut, colorErr, terminal] = fields;
  Object.assign(job, { path, name, isWorker, cwd, args, cores, colorOut, colorErr, terminal });
  if (terminal) for (const stream of standardStreams) makeTerminal(stream, stream.fd);
  if (isWorker) connect();
  shapeGlobalScope();
  if (code) {
    runMain(() => toSource(code, suffixOf(url)), format);
    return;
  }
  const script = receiveScript();
  if (script?.shared) sharedScope().becomeSharedWorker();
  runMain(() => toInlineSource(script), script?.shared?.isModule ? Format.Module : format);
}
