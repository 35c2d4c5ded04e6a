// https://websockets.spec.whatwg.org/#websocket-opening-handshake
import type { Head } from "../http/messages.bundle.ts";
import { native } from "../native.ts";
import type { URL } from "../url/url.ts";

declare module "../native.ts" {
  interface Native {
    sha1OfText(text: string): Uint8Array;
  }
}

const ACCEPT_SUFFIX = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";

export class Handshake {
  readonly #protocols: string[];
  readonly #key: string;

  /** `protocols` must be tokens. */
  constructor(protocols: string[]) {
    const nonce = new Uint8Array(16);
    native.fillRandom(nonce);
    this.#key = nonce.toBase64();
    this.#protocols = protocols;
  }

  /** `fields` are a script's own lines, which must have been checked. */
  request(url: URL, fields: [name: string, value: string][]): string {
    const target = url.href.slice(url.href.indexOf("/", url.protocol.length + 2));
    const has = (key: string) => fields.some(([name]) => name === key);
    const lines = [
      `GET ${target} HTTP/1.1`,
      `host: ${url.host}`,
      "connection: Upgrade",
      "upgrade: websocket",
      "sec-websocket-version: 13",
      `sec-websocket-key: ${this.#key}`,
      ...fields.filter(([name]) => !isOurs(name)).map(([name, value]) => `${name}: ${value}`),
    ];
    if (this.#protocols.length > 0) lines.push(`sec-websocket-protocol: ${this.#protocols.join(", ")}`);
    if (!has("user-agent")) lines.push("user-agent: Bulkhead");
    if ((url.username || url.password) && !has("authorization"))
      lines.push(`authorization: Basic ${credentialsOf(url)}`);
    return `${lines.join("\r\n")}\r\n\r\n`;
  }

  /** Returns the protocol that the server has chosen. Throws if it has not agreed. */
  check({ methodOrStatus, fields }: Head): string {
    if (methodOrStatus !== 101) throw new Error(`the server answered with status ${methodOrStatus}, not 101`);
    const field = (key: string) =>
      fields.filter((_, i) => i % 2 === 1 && fields[i - 1]?.toLowerCase() === key).join(", ");
    const connection = field("connection").toLowerCase().split(",");
    if (field("upgrade").toLowerCase() !== "websocket" || !connection.some((word) => word.trim() === "upgrade")) {
      throw new Error("the server did not upgrade to a WebSocket");
    }
    if (field("sec-websocket-accept") !== native.sha1OfText(this.#key + ACCEPT_SUFFIX).toBase64()) {
      throw new Error("the server's Sec-WebSocket-Accept is wrong");
    }
    if (field("sec-websocket-extensions") !== "") throw new Error("the server chose an extension that was not offered");
    const protocol = field("sec-websocket-protocol");
    if (this.#protocols.length > 0 ? !this.#protocols.includes(protocol) : protocol !== "") {
      throw new Error("the server chose none of the protocols that were offered");
    }
    return protocol;
  }
}

function isOurs(name: string): boolean {
  return /^(host|connection|upgrade|content-length|transfer-encoding|sec-websocket-.*)$/.test(name);
}

function credentialsOf({ username, password }: URL): string {
  const text = `${username}:${password}`.replace(/%([0-9a-f]{2})/gi, (_, hex) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
  return Uint8Array.from(text, (character) => character.charCodeAt(0)).toBase64();
}
