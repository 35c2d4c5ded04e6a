// What bundler/amendments/urlpattern.ts gives urlpattern-polyfill in place of its own code.
import { URL } from "../url/url.ts";

/** The standard compiles with the flag `v`, where the package has `u`. It calls this with `new`. */
export function RegExpWithSets(source: string, flags: string): RegExp {
  return new RegExp(source, flags.replace("u", "v"));
}

export function codePointAt(text: string, index: number): string {
  return String.fromCodePoint(text.codePointAt(index) as number);
}

// These two read as the URL parser does from one state on: up to what ends that part of a URL.

/** https://urlpattern.spec.whatwg.org/#canonicalize-a-hostname */
export function canonicalHostname(value: string): string {
  if (value === "") return value;
  const host = value.split(/[/\\?#]/, 1)[0] as string;
  const url = /[:@]/.test(host) ? null : URL.parse(`https://${host}/`);
  if (!url) throw new TypeError(`"${value}" is not a valid host name`);
  return url.hostname;
}

/** https://urlpattern.spec.whatwg.org/#canonicalize-a-port */
export function canonicalPort(value: string): string {
  if (value === "") return value;
  const port = Number(/^\d+/.exec(value.replace(/[\t\n\r]/g, ""))?.[0]);
  if (!(port <= 0xffff)) throw new TypeError(`"${value}" is not a valid port`);
  return `${port}`;
}
