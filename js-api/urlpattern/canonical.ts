// Each of these reads as the URL parser does from one state on: up to what ends that part of a URL.
import { URL } from "../url/url.ts";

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
