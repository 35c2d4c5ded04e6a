import { Format } from "../../ipc/context/supervisor.capnp.ts";
import { connectToOwner, receiveScript } from "../messaging/owner.ts";
import { runMain } from "../modules/main.ts";
import { type Source, toSource } from "../modules/sources.ts";
import { standardStreams } from "../process/stdio.ts";
import { makeTerminal } from "../process/terminal.ts";
import { suffixOf } from "../url/file_url.ts";
import { type JobFields, job } from "./job.ts";
import { shapeGlobalScope } from "./scope.ts";

function inlineSource(): Source {
  const script = receiveScript();
  if (!script) throw new Error("The worker's script did not arrive");
  return { url: script.url, path: "", text: script.source, format: Format.Detect, isJson: false };
}

/** A context's first task. */
export function start(fields: JobFields, connect = connectToOwner): void {
  const [code, path, url, name, format, isWorker, cwd, args, cores, colorOut, colorErr, terminal] = fields;
  Object.assign(job, { path, name, isWorker, cwd, args, cores, colorOut, colorErr, terminal });
  if (terminal) for (const stream of standardStreams) makeTerminal(stream, stream.fd);
  if (isWorker) connect();
  shapeGlobalScope();
  runMain(code ? () => toSource(code, suffixOf(url)) : inlineSource, format);
}
