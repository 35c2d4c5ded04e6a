// https://nodejs.org/api/url.html#legacy-url-api
import { resolveUrl, URL } from "../url/url.ts";
import { nodeError, validateString } from "./node.bundle.ts";
import { parse as parseQuery, type Query, stringify } from "./node_querystring.bundle.ts";

const SLASHED = /^(https?|ftp|gopher|file|wss?):$/;
const MADE_UP = "made-up-folder";

export function domainToASCII(domain: unknown): string {
  const url = resolveUrl(`ws://${domain}`);
  return url ? new URL(url).hostname : "";
}

const escapeUnsafe = (text: string) =>
  text.replace(/[\t\n\r "'<>\\^`{|}]/g, (it) => (it === "'" ? "%27" : encodeURIComponent(it)));

export class Url {
  protocol: string | null = null;
  slashes: boolean | null = null;
  auth: string | null = null;
  host: string | null = null;
  port: string | null = null;
  hostname: string | null = null;
  hash: string | null = null;
  search: string | null = null;
  query: string | Query | null = null;
  pathname: string | null = null;
  path: string | null = null;
  href: string | null = null;

  format(): string {
    return formatParts(this);
  }
}

/** Returns what follows the host. */
function takeAuthority(url: Url, text: string, input: string): string {
  const at = (text.split(/[/?#]/, 1)[0] as string).lastIndexOf("@");
  if (at >= 0) url.auth = decodeURIComponent(text.slice(0, at));
  const [host] = text.slice(at + 1).split(/[/?#\s"%';<>\\^`{|}]/, 1) as [string];
  const [, name = "", port = ""] = /^(.*?)(?::(\d*))?$/.exec(host.toLowerCase()) ?? [];
  const isIpv6 = name.startsWith("[") && name.endsWith("]");
  const ascii = /[^ -~]/.test(name) ? domainToASCII(name) : name;
  if ((name && !ascii) || (!isIpv6 && /[:[\]]/.test(ascii))) {
    throw Object.assign(nodeError(TypeError, "ERR_INVALID_URL", "Invalid URL"), { input });
  }
  url.host = port ? `${ascii}:${port}` : ascii;
  url.port = port || null;
  url.hostname = isIpv6 ? ascii.slice(1, -1) : ascii;
  return text.slice(at + 1 + host.length);
}

export function parse(input: string | Url, parsesQuery = false, slashesDenoteHost = false): Url {
  if (input instanceof Url) return input;
  validateString(input, "url");
  const url = new Url();
  let rest = input.trim().replace(/^[^?#]*/, (start) => start.replaceAll("\\", "/"));
  const protocol = /^[a-z\d.+-]+:/i.exec(rest)?.[0].toLowerCase() ?? "";
  rest = rest.slice(protocol.length);
  url.protocol = protocol || null;
  const mayHaveHost = protocol ? protocol !== "javascript:" : slashesDenoteHost || /^\/\/[^@/]+@[^@/]/.test(rest);
  if (mayHaveHost && rest.startsWith("//")) {
    url.slashes = true;
    rest = takeAuthority(url, rest.slice(2), input);
  } else if (mayHaveHost && protocol && !SLASHED.test(protocol)) {
    rest = takeAuthority(url, rest, input);
  }
  const [, pathname, search, hash] = /^([^?#]*)(\?[^#]*)?(#.*)?$/s.exec(escapeUnsafe(rest)) ?? [];
  url.hash = hash ?? null;
  url.search = search ?? null;
  url.query = parsesQuery ? parseQuery(search?.slice(1)) : (search?.slice(1) ?? null);
  url.pathname = pathname || (SLASHED.test(protocol) && url.hostname ? "/" : null);
  url.path = (url.pathname ?? "") + (search ?? "") || null;
  url.href = url.format();
  return url;
}

const prefixed = (prefix: string, text?: string | null) =>
  !text || text.startsWith(prefix) ? text || "" : prefix + text;

export function formatParts({ auth, host, hostname, port, ...parts }: Partial<Url>): string {
  const protocol = parts.protocol ? parts.protocol.replace(/:?$/, ":") : "";
  const name = hostname?.includes(":") && !hostname.startsWith("[") ? `[${hostname}]` : hostname;
  const server = host || (name ? name + prefixed(":", port && `${port}`) : "");
  const authority = auth && server ? `${encodeURIComponent(auth).replaceAll("%3A", ":")}@${server}` : server;
  const path = (parts.pathname ?? "").replace(/[?#]/g, encodeURIComponent);
  const hasSlashes = parts.slashes || (SLASHED.test(protocol) && (authority || protocol === "file:"));
  const search = prefixed("?", parts.search || stringify(parts.query)).replaceAll("#", "%23");
  return (
    protocol +
    (hasSlashes ? `//${authority}${prefixed("/", path)}` : authority + path) +
    search +
    prefixed("#", parts.hash)
  );
}

/** The standard's parser does it, with a made-up base for what `from` lacks. */
export function resolve(from: string, to: string): string {
  validateString(from, "from");
  validateString(to, "to");
  const scheme = "relative:";
  // A relative result keeps each ".." that climbs out, so the base has a folder for each to climb.
  const isRooted = from.startsWith("/") || to.startsWith("/");
  const depth = isRooted ? 0 : `${from}/${to}`.split("..").length - 1;
  const base = `${scheme}//${scheme.slice(0, -1)}/${`${MADE_UP}/`.repeat(depth)}`;
  const resolved = resolveUrl(to, resolveUrl(from, base)) ?? to;
  if (!resolved.startsWith(scheme)) return resolved;
  const rest = resolved.replace(/^relative:(\/\/relative(?=\/))?/, "");
  if (isRooted) return rest;
  const names = rest.split(`${MADE_UP}/`);
  return "../".repeat(depth - names.length + 1) + (names.at(-1) as string).replace(/^\//, "");
}
