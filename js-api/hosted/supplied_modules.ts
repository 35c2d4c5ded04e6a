// The modules that the host supplies by name. A relative name starts from that of the module that imports it.

import { FrameKind } from "../../ipc/embedding/frame.capnp.ts";
import { describeSource, suppliedSources } from "../modules/sources.ts";
import { isRelative } from "../modules/specifiers.ts";
import { callSync } from "./host_calls.ts";

const SCHEME = "host:";

function join(importer: string, specifier: string): string {
  const names = importer.split("/").slice(0, -1);
  for (const name of specifier.split("/")) {
    if (name === ".." && names.length > 0 && names.at(-1) !== "..") names.pop();
    else if (name !== ".") names.push(name);
  }
  return names.join("/");
}

/** "./util" is also found as "util" and "util.js", and in "lib/main.js" as "lib/util.js". */
function namesOf(specifier: string, referrer: string): string[] {
  if (!isRelative(specifier) || specifier.startsWith("/")) return [specifier];
  const name = join(referrer.startsWith(SCHEME) ? referrer.slice(SCHEME.length) : "", specifier);
  const names = /\.\w+$/.test(name) ? [name] : [name, `${name}.js`];
  return name.startsWith("../") ? names : names.flatMap((it) => [it, `./${it}`]);
}

export function findSupplied(specifier: string, referrer: string, mayAsk: boolean): string | undefined {
  if (["data:", "blob:", "file:", "node:"].some((scheme) => specifier.startsWith(scheme))) return undefined;
  const names = namesOf(specifier, referrer);
  const known = names.find((name) => suppliedSources.has(SCHEME + name));
  if (known !== undefined) return SCHEME + known;
  for (const name of mayAsk ? names : []) {
    const text = callSync(FrameKind.ModuleCall, name);
    if (typeof text !== "string") continue;
    const url = SCHEME + name;
    suppliedSources.set(url, describeSource(url, url, text));
    return url;
  }
  return undefined;
}
