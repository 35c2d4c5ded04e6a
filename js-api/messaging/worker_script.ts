// How `Worker` and `SharedWorker` find their script.
import { Format } from "../../ipc/context/supervisor.capnp.ts";
import { readBlobUrl } from "../blob/object_urls.ts";
import { DOMException } from "../errors/dom_exception.ts";
import { job } from "../global/job.ts";
import { readDataUrl } from "../url/data_url.ts";
import { resolveUrl } from "../url/url.ts";
import { toEnum } from "../webidl.ts";

export function toFormat(type: unknown = "classic"): Format {
  return toEnum(type, ["classic", "module"], "type") === "module" ? Format.Module : Format.Classic;
}

export function toScriptUrl(specifier: string): string {
  const url = resolveUrl(specifier, job.url);
  if (url === undefined) {
    const hint = job.url.startsWith("file:") ? "" : ": only a script that is a file can use a relative one";
    throw new DOMException(`"${specifier}" is not a valid URL for a worker${hint}`, "SyntaxError");
  }
  if (!url.startsWith("file:") && !url.startsWith("blob:") && !url.startsWith("data:")) {
    throw new DOMException(`A worker's script must be a file:, blob: or data: URL, not ${url}`, "NotSupportedError");
  }
  return url;
}

/** The text behind a `data:` or `blob:` URL, if there is any. */
export function readInlineScript(url: string): string | undefined {
  return (url.startsWith("data:") ? readDataUrl(url) : readBlobUrl(url))?.text;
}

export function cannotLoad(url: string): string {
  return `bulkhead: Cannot load ${url}: it was revoked, or made by another tab`;
}
