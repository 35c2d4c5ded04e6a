// https://nodejs.org/api/http.html#class-httpserverresponse
import { nodeError } from "../node/node.bundle.ts";
import { STATUS_CODES } from "./constants.ts";
import { type Fields, serializeFields, toFieldText } from "./fields.ts";
import type { IncomingMessage } from "./incoming.ts";
import { OutgoingMessage } from "./outgoing.ts";

const { now } = Date;
let dateSecond = 0;
let dateLine = "";

function currentDateLine(): string {
  const second = Math.floor(now() / 1000);
  if (second !== dateSecond) dateLine = `Date: ${new Date(second * 1000).toUTCString()}\r\n`;
  dateSecond = second;
  return dateLine;
}

export class ServerResponse extends OutgoingMessage {
  readonly req: IncomingMessage;
  statusCode = 200;
  statusMessage: string | undefined;
  sendDate = true;
  _keepAliveTimeout = 0;
  /** The client holds its body back until it gets `100 Continue`. */
  _expectsContinue = false;

  constructor(request: IncomingMessage) {
    super();
    this.req = request;
  }

  override _implicitHeader(): void {
    this.writeHead(this.statusCode);
  }

  writeHead(statusCode: number, reason?: string | Fields, headers?: Fields): this {
    this.requireHeadUnsent("write");
    const status = statusCode | 0;
    if (status < 100 || status > 999) {
      throw nodeError(RangeError, "ERR_HTTP_INVALID_STATUS_CODE", `Invalid status code: ${statusCode}`);
    }
    const fields = typeof reason === "string" ? headers : (headers ?? reason);
    if (fields) this.setFields(fields);
    const phrase = typeof reason === "string" ? reason : this.statusMessage || STATUS_CODES[status] || "unknown";
    this.statusMessage = toFieldText("statusMessage", phrase);
    this.statusCode = status;
    // There is no telling whether the body will still come.
    if (this._expectsContinue) this.shouldKeepAlive = false;
    const { method, httpVersionMajor, httpVersionMinor } = this.req;
    const seconds = Math.floor(this._keepAliveTimeout / 1000);
    const date = this.sendDate && this.fieldAt("date") === undefined ? currentDateLine() : "";
    this.settleHead(`HTTP/1.1 ${status} ${this.statusMessage}\r\n`, date, {
      hasBody: method !== "HEAD" && status >= 200 && status !== 204 && status !== 304,
      canChunk: httpVersionMajor >= 1 && httpVersionMinor >= 1,
      statesZero: true,
      keepAliveLines: seconds > 0 && !this.fieldAt("keep-alive") ? `Keep-Alive: timeout=${seconds}\r\n` : "",
    });
    return this;
  }

  override removeHeader(name: string): void {
    super.removeHeader(name);
    if (name.toLowerCase() === "date") this.sendDate = false;
  }

  writeContinue(callback?: () => void): void {
    this._expectsContinue = false;
    this.sendInterim("HTTP/1.1 100 Continue\r\n\r\n", callback);
  }

  writeProcessing(callback?: () => void): void {
    this.sendInterim("HTTP/1.1 102 Processing\r\n\r\n", callback);
  }

  writeEarlyHints(hints: Fields, callback?: () => void): void {
    this.sendInterim(`HTTP/1.1 103 Early Hints\r\n${serializeFields(hints)}\r\n`, callback);
  }
}
