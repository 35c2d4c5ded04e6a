// The modules that the host supplies by name. A relative name starts from that of the module that imports it.

import { platform } from "./platform.ts";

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
  if (!/^\.\.?(\/|$)/.test(specifier)) return [specifier];
  const name = join(referrer.startsWith(SCHEME) ? referrer.slice(SCHEME.length) : "", specifier);
  const names = /\.\w+$/.test(name) ? [name] : [name, `${name}.js`];
  return name.startsWith("../") ? names : names.flatMap((it) => [it, `./${it}`]);
}

/** If it has been supplied already. */
export const suppliedTextOf = (name: string) => platform.suppliedTextAt(SCHEME + name);

/** Libraries expect a file's URL, for `createRequire` and to find what lies beside them. */
export function publicUrlOf(url: string): string {
  if (/^(file|data|blob):/.test(url)) return url;
  const name = url.startsWith(SCHEME) ? url.slice(SCHEME.length) : url;
  return platform.pathToFileUrl(name.startsWith("/") ? name : join(`${platform.cwd().replace(/\/$/, "")}/`, name));
}

/** `ask` gives the source for a name, or undefined. */
export function findSupplied(specifier: string, referrer: string, ask?: (name: string) => unknown): string | undefined {
  if (["data:", "blob:", "file:", "node:"].some((scheme) => specifier.startsWith(scheme))) return undefined;
  const names = namesOf(specifier, referrer);
  const known = names.find((name) => suppliedTextOf(name) !== undefined);
  if (known !== undefined) return SCHEME + known;
  for (const name of ask ? names : []) {
    const text = ask?.(name);
    if (typeof text !== "string") continue;
    const url = SCHEME + name;
    platform.supplyModule(url, text);
    return url;
  }
  return undefined;
}
