// https://fetch.spec.whatwg.org/#request-class
import type { Blob } from "../blob/blob.bundle.ts";
import { blobAt } from "../blob/object_urls.ts";
import { AbortSignal } from "../events/abort.ts";
import { job } from "../global/job.ts";
import { isToken } from "../http/syntax.bundle.ts";
import { URL } from "../url/url.ts";
import {
  type Dictionary,
  defineInterface,
  INTERNAL,
  isObject,
  PlatformObject,
  requireArguments,
  toDictionary,
  toDomString,
  toEnum,
} from "../webidl.ts";
import { type Body, extractBody } from "./body.ts";
import { type BodyMixin, includeBody, type Message } from "./body_mixin.ts";
import { HeaderList, type Headers, toHeaderList, wrapHeaders } from "./headers.ts";

const CHOICES = {
  cache: ["default", "no-store", "reload", "no-cache", "force-cache", "only-if-cached"],
  credentials: ["omit", "same-origin", "include"],
  duplex: ["half"],
  mode: ["same-origin", "no-cors", "cors"],
  priority: ["high", "low", "auto"],
  redirect: ["follow", "error", "manual"],
  referrerPolicy: [
    "",
    "no-referrer",
    "no-referrer-when-downgrade",
    "same-origin",
    "origin",
    "strict-origin",
    "origin-when-cross-origin",
    "strict-origin-when-cross-origin",
    "unsafe-url",
  ],
};

const DEFAULTS = {
  cache: "default",
  credentials: "same-origin",
  duplex: "half",
  integrity: "",
  keepalive: false,
  mode: "cors",
  priority: "auto",
  redirect: "follow",
  referrer: "about:client",
  referrerPolicy: "",
};
type Options = typeof DEFAULTS;

/** https://fetch.spec.whatwg.org/#concept-request */
export interface RequestState extends Message {
  /** Never changed, and never shown to a script. */
  url: URL;
  /** What a blob: URL stood for when it was parsed. */
  blob: Blob | undefined;
  method: string;
  signal: AbortSignal | undefined;
  options: Readonly<Options>;
}

function blobBehind(url: URL): Blob | undefined {
  return url.protocol === "blob:" ? blobAt(url.href) : undefined;
}

export function parseUrl(input: unknown, base = job.url): URL {
  const text = toDomString(input);
  const url = URL.parse(text, base || undefined);
  if (url) return url;
  throw Object.assign(new TypeError(`${JSON.stringify(text)} is not a valid URL`), { code: "ERR_INVALID_URL" });
}

/** https://fetch.spec.whatwg.org/#concept-method-normalize */
function toMethod(value: unknown): string {
  const method = toDomString(value);
  if (!isToken(method) || /^(CONNECT|TRACE|TRACK)$/i.test(method)) {
    throw new TypeError(`${JSON.stringify(method)} is not a method that fetch can use`);
  }
  return /^(DELETE|GET|HEAD|OPTIONS|POST|PUT)$/i.test(method) ? method.toUpperCase() : method;
}

function toOptions(init: Dictionary, inherited: Options): Options {
  const options = { ...inherited };
  for (const name of Object.keys(CHOICES) as (keyof typeof CHOICES)[]) {
    const value = init[name];
    if (value !== undefined) options[name] = toEnum(value, CHOICES[name], name);
  }
  const { integrity, keepalive, referrer, window } = init;
  if (integrity !== undefined) options.integrity = toDomString(integrity);
  if (keepalive !== undefined) options.keepalive = !!keepalive;
  if (referrer !== undefined) options.referrer = referrer === "" ? "" : parseUrl(referrer).href;
  if (window != null) throw new TypeError("window can only be null");
  if (options.cache === "only-if-cached" && options.mode !== "same-origin") {
    throw new TypeError('The cache mode "only-if-cached" needs the mode "same-origin"');
  }
  return options;
}

function stateOfUrl(input: unknown): RequestState {
  const url = parseUrl(input);
  if (url.username || url.password) throw new TypeError("A request's URL cannot hold a user name or password");
  const headers = new HeaderList();
  return { url, blob: blobBehind(url), method: "GET", headers, body: null, signal: undefined, options: DEFAULTS };
}

function applyInit(state: RequestState, init: Dictionary): Body | undefined {
  const { body, headers, method, signal } = init;
  state.options = toOptions(init, state.options);
  if (method !== undefined) state.method = toMethod(method);
  if (headers !== undefined) state.headers = toHeaderList(headers);
  if (signal != null && !(signal instanceof AbortSignal)) throw new TypeError("signal must be an AbortSignal");
  if (signal !== undefined) state.signal = signal ?? undefined;
  if (body == null) return undefined;

  const [extracted, type] = extractBody(body);
  if (type && !state.headers.has("content-type")) state.headers.set("content-type", type);
  if (extracted.content === undefined) {
    if (init.duplex === undefined) throw new TypeError('A request whose body is a stream needs duplex: "half"');
    if (state.options.keepalive) throw new TypeError("A keepalive request cannot have a stream as its body");
  }
  return extracted;
}

export let requestStateOf: (value: object) => RequestState | undefined;

/** https://fetch.spec.whatwg.org/#dom-request */
export function toRequestState(input: unknown, init: unknown): RequestState {
  const given = isObject(input) ? requestStateOf(input) : undefined;
  const state = given ? { ...given, headers: new HeaderList(given.headers) } : stateOfUrl(input);
  const body = init == null ? undefined : applyInit(state, toDictionary(init, "The options"));
  if ((body ?? state.body) && (state.method === "GET" || state.method === "HEAD")) {
    throw new TypeError(`A ${state.method} request cannot have a body`);
  }
  state.body = body ?? state.body?.transfer() ?? null;
  return state;
}

export class Request extends (PlatformObject as new () => BodyMixin) {
  readonly #state: RequestState;
  #headers: Headers | undefined;
  #signal: AbortSignal | undefined;

  constructor(input: unknown, init: unknown = undefined) {
    requireArguments(arguments.length, 1, "Request");
    super();
    this.#state = input === INTERNAL ? (init as RequestState) : toRequestState(input, init);
  }

  get method(): string {
    return this.#state.method;
  }

  get url(): string {
    return this.#state.url.href;
  }

  get headers(): Headers {
    this.#headers ??= wrapHeaders(this.#state.headers, false);
    return this.#headers;
  }

  get signal(): AbortSignal {
    this.#signal ??= AbortSignal.any(this.#state.signal ? [this.#state.signal] : []);
    return this.#signal;
  }

  clone(): Request {
    const { headers, body } = this.#state;
    return new Request(INTERNAL, { ...this.#state, headers: new HeaderList(headers), body: body?.clone() ?? null });
  }

  static {
    requestStateOf = (value) => (#state in value ? value.#state : undefined);
    includeBody(Request, (request) => request.#state);
    const constants: Dictionary = { destination: "", isReloadNavigation: false, isHistoryNavigation: false };
    for (const name of Object.keys({ ...DEFAULTS, ...constants }).filter((name) => name !== "priority")) {
      Object.defineProperty(Request.prototype, name, {
        configurable: true,
        get(this: Request) {
          return this.#state.options[name as keyof Options] ?? constants[name];
        },
      });
    }
  }
}

defineInterface({ Request }, ["method", "url", "headers", "redirect", "signal", "bodyUsed"]);
