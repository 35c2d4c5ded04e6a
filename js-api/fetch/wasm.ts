// https://webassembly.github.io/spec/web-api/#streaming-modules
import { trimWhitespace } from "../http/syntax.bundle.ts";
import { responseStateOf } from "./response.ts";

/** https://webassembly.github.io/spec/web-api/#compile-a-potential-webassembly-response */
export async function readWasmResponse(source: unknown): Promise<Uint8Array> {
  const response = responseStateOf(await source);
  if (!response) throw new TypeError("Expected a Response, or a promise of one");
  const type = trimWhitespace(response.headers.get("content-type") ?? "");
  if (type.toLowerCase() !== "application/wasm") {
    throw new TypeError(`The response's Content-Type must be application/wasm, not "${type}"`);
  }
  if (response.status < 200 || response.status > 299) throw new TypeError(`The response has status ${response.status}`);
  return (await response.body?.readBytes()) ?? new Uint8Array();
}
