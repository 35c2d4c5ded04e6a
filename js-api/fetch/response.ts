// https://fetch.spec.whatwg.org/#response-class
import { isFieldText } from "../http/syntax.bundle.ts";
import {
  defineInterface,
  INTERNAL,
  isObject,
  PlatformObject,
  requireArguments,
  toDictionary,
  toDomString,
} from "../webidl.ts";
import { Body, extractBody } from "./body.ts";
import { type BodyMixin, includeBody, type Message } from "./body_mixin.ts";
import { HeaderList, type Headers, toHeaderList, wrapHeaders } from "./headers.ts";
import { parseUrl } from "./request.ts";

/** https://fetch.spec.whatwg.org/#concept-response */
export interface ResponseState extends Message {
  type: "basic" | "default" | "error";
  url: string;
  redirected: boolean;
  status: number;
  statusText: string;
  immutable: boolean;
}

export const NULL_BODY_STATUSES = [101, 103, 204, 205, 304];
export const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

/** What a script makes. Whatever else makes a response starts from this. */
export function newResponseState(status: number, statusText: string, headers: HeaderList): ResponseState {
  return { type: "default", url: "", redirected: false, status, statusText, headers, body: null, immutable: false };
}

/** https://fetch.spec.whatwg.org/#initialize-a-response */
function initialize(init: unknown, bodyAndType: [Body, string] | undefined): ResponseState {
  const { headers, status = 200, statusText = "" } = toDictionary(init, "The options");
  const state = newResponseState((status as number) & 0xffff, toDomString(statusText), toHeaderList(headers));
  if (state.status < 200 || state.status > 599) throw new RangeError(`The status must be 200 to 599, not ${status}`);
  if (!isFieldText(state.statusText)) throw new TypeError("statusText has a character that it may not have");
  if (!bodyAndType) return state;
  if (NULL_BODY_STATUSES.includes(state.status)) throw new TypeError(`A ${status} response cannot have a body`);
  const [body, type] = bodyAndType;
  state.body = body;
  if (type && !state.headers.has("content-type")) state.headers.set("content-type", type);
  return state;
}

/** Undefined for anything but a Response. */
export let responseStateOf: (value: unknown) => ResponseState | undefined;

export class Response extends (PlatformObject as new () => BodyMixin) {
  readonly #state: ResponseState;
  #headers: Headers | undefined;

  constructor(body: unknown = null, init: unknown = undefined) {
    super();
    if (body === INTERNAL) this.#state = init as ResponseState;
    else this.#state = initialize(init, body === null ? undefined : extractBody(body));
  }

  static error(): Response {
    return new Response(INTERNAL, { ...newResponseState(0, "", new HeaderList()), type: "error", immutable: true });
  }

  static redirect(url: unknown, status: unknown = 302): Response {
    requireArguments(arguments.length, 1, "Response.redirect");
    const state = newResponseState((status as number) & 0xffff, "", new HeaderList());
    state.headers.set("location", parseUrl(url).href);
    if (!REDIRECT_STATUSES.includes(state.status)) throw new RangeError(`${status} is not the status of a redirect`);
    return new Response(INTERNAL, { ...state, immutable: true });
  }

  static json(data: unknown, init: unknown = undefined): Response {
    const text = JSON.stringify(data);
    if (text === undefined) throw new TypeError("The value cannot be written as JSON");
    return new Response(INTERNAL, initialize(init, [new Body(text), "application/json"]));
  }

  get type(): string {
    return this.#state.type;
  }

  get url(): string {
    return this.#state.url.split("#", 1)[0] as string;
  }

  get redirected(): boolean {
    return this.#state.redirected;
  }

  get status(): number {
    return this.#state.status;
  }

  get ok(): boolean {
    return this.#state.status >= 200 && this.#state.status <= 299;
  }

  get statusText(): string {
    return this.#state.statusText;
  }

  get headers(): Headers {
    this.#headers ??= wrapHeaders(this.#state.headers, this.#state.immutable);
    return this.#headers;
  }

  clone(): Response {
    const { headers, body } = this.#state;
    return new Response(INTERNAL, { ...this.#state, headers: new HeaderList(headers), body: body?.clone() ?? null });
  }

  static {
    responseStateOf = (value) => (isObject(value) && #state in value ? value.#state : undefined);
    includeBody(Response, (response) => response.#state);
  }
}

defineInterface({ Response }, ["status", "statusText", "headers", "bodyUsed", "ok", "redirected", "type", "url"]);
