// https://url.spec.whatwg.org/#api. The ada library parses. A URL is its href and the offsets of its parts.
import { native } from "../native.ts";
import { defineInterface, PlatformObject, requireArguments, toDomString } from "../webidl.ts";
import { linkSearchParams, URLSearchParams } from "./search_params.ts";

const OMITTED = 0xffffffff;

/** Where the parser leaves the offsets of the URL that it returned last. */
const parsed = new Uint32Array(8);

/** The normalised URL, or undefined if it is invalid. */
export function resolveUrl(input: string, base?: string): string | undefined {
  return native.parseUrl(input, base, parsed);
}

function parseArguments(url: unknown, base: unknown): string | undefined {
  return resolveUrl(toDomString(url), base === undefined ? undefined : toDomString(base));
}

function invalid(input: string): TypeError {
  return Object.assign(new TypeError("Invalid URL"), { code: "ERR_INVALID_URL", input });
}

export class URL extends PlatformObject {
  #href = "";
  #protocolEnd = 0;
  #usernameEnd = 0;
  /** At the `@`, if there are credentials. */
  #hostStart = 0;
  #hostEnd = 0;
  #pathStart = 0;
  #searchStart = 0;
  #hashStart = 0;
  #searchParams: URLSearchParams | undefined;
  /** Set while `searchParams` is ahead of the href, so that a run of changes is serialized once. */
  #newQuery: (() => string) | undefined;

  constructor(url: unknown, base: unknown = undefined) {
    requireArguments(arguments.length, 1, "URL");
    super();
    const input = toDomString(url);
    const href = parseArguments(input, base);
    if (href === undefined) throw invalid(input);
    this.#adopt(href);
  }

  static parse(url: unknown, base: unknown = undefined): URL | null {
    requireArguments(arguments.length, 1, "URL.parse");
    const href = parseArguments(url, base);
    return href === undefined ? null : new URL(href);
  }

  static canParse(url: unknown, base: unknown = undefined): boolean {
    requireArguments(arguments.length, 1, "URL.canParse");
    return parseArguments(url, base) !== undefined;
  }

  #adopt(href: string): void {
    this.#href = href;
    this.#newQuery = undefined;
    this.#protocolEnd = parsed[0] as number;
    this.#usernameEnd = parsed[1] as number;
    this.#hostStart = parsed[2] as number;
    this.#hostEnd = parsed[3] as number;
    this.#pathStart = parsed[5] as number;
    this.#hashStart = parsed[7] === OMITTED ? href.length : (parsed[7] as number);
    this.#searchStart = parsed[6] === OMITTED ? this.#hashStart : (parsed[6] as number);
  }

  /** For all that depends on the query. */
  #currentHref(): string {
    if (this.#newQuery) this.#adopt(native.setUrlSearch(this.#href, this.#newQuery(), parsed) as string);
    return this.#href;
  }

  #set(setPart: typeof native.setUrlHost, value: unknown): void {
    const text = toDomString(value);
    const href = setPart(this.#currentHref(), text, parsed);
    if (href !== undefined) this.#adopt(href);
  }

  #linkSearchParams(): void {
    if (!this.#searchParams) return;
    linkSearchParams(this.#searchParams, this.search, (serialize) => {
      this.#newQuery = serialize;
    });
  }

  get href(): string {
    return this.#currentHref();
  }

  set href(value: unknown) {
    const input = toDomString(value);
    const href = resolveUrl(input);
    if (href === undefined) throw invalid(input);
    this.#adopt(href);
    this.#linkSearchParams();
  }

  get origin(): string {
    const { protocol } = this;
    if (/^(https?|wss?|ftp):$/.test(protocol)) return `${protocol}//${this.host}`;
    const inner = protocol === "blob:" ? URL.parse(this.pathname) : null;
    return inner && /^https?:$/.test(inner.protocol) ? inner.origin : "null";
  }

  get protocol(): string {
    return this.#href.slice(0, this.#protocolEnd);
  }

  set protocol(value: unknown) {
    this.#set(native.setUrlProtocol, value);
  }

  get username(): string {
    return this.#href.slice(this.#protocolEnd + 2, this.#usernameEnd);
  }

  set username(value: unknown) {
    this.#set(native.setUrlUsername, value);
  }

  get password(): string {
    return this.#href.slice(this.#usernameEnd + 1, this.#hostStart);
  }

  set password(value: unknown) {
    this.#set(native.setUrlPassword, value);
  }

  get host(): string {
    const { hostname, port } = this;
    return port === "" ? hostname : `${hostname}:${port}`;
  }

  set host(value: unknown) {
    this.#set(native.setUrlHost, value);
  }

  get hostname(): string {
    return this.#href.slice(this.#hostStart + Number(this.#href[this.#hostStart] === "@"), this.#hostEnd);
  }

  set hostname(value: unknown) {
    this.#set(native.setUrlHostname, value);
  }

  get port(): string {
    return this.#href[this.#hostEnd] === ":" ? this.#href.slice(this.#hostEnd + 1, this.#pathStart) : "";
  }

  set port(value: unknown) {
    this.#set(native.setUrlPort, value);
  }

  get pathname(): string {
    return this.#href.slice(this.#pathStart, this.#searchStart);
  }

  set pathname(value: unknown) {
    this.#set(native.setUrlPathname, value);
  }

  get search(): string {
    const href = this.#currentHref();
    return this.#hashStart - this.#searchStart > 1 ? href.slice(this.#searchStart, this.#hashStart) : "";
  }

  set search(value: unknown) {
    this.#set(native.setUrlSearch, value);
    this.#linkSearchParams();
  }

  get searchParams(): URLSearchParams {
    if (!this.#searchParams) {
      this.#searchParams = new URLSearchParams();
      this.#linkSearchParams();
    }
    return this.#searchParams;
  }

  get hash(): string {
    return this.#href.length - this.#hashStart > 1 ? this.#href.slice(this.#hashStart) : "";
  }

  set hash(value: unknown) {
    this.#set(native.setUrlHash, value);
  }

  override toString(): string {
    return this.#currentHref();
  }

  toJSON(): string {
    return this.#currentHref();
  }
}

defineInterface({ URL }, [
  "href",
  "origin",
  "protocol",
  "username",
  "password",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "searchParams",
  "hash",
]);
