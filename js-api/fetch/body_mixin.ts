// https://fetch.spec.whatwg.org/#body-mixin
import { Blob } from "../blob/blob.bundle.ts";
import { native } from "../native.ts";
import { Body } from "./body.ts";
import { type Entry, entriesOf, FormData } from "./form_data.ts";
import type { HeaderList } from "./headers.ts";
import { extractMimeType, serializeMimeType } from "./mime.ts";
import { decodeMultipart } from "./multipart.ts";

/** What a request and a response have in common. */
export interface Message {
  headers: HeaderList;
  body: Body | null;
}

export interface BodyMixin {
  arrayBuffer(): Promise<ArrayBufferLike>;
  text(): Promise<string>;
}

function decodeForm(bytes: Uint8Array, { headers }: Message): Entry[] {
  const type = extractMimeType(headers.get("content-type"));
  if (type?.essence === "multipart/form-data") return decodeMultipart(bytes, type.parameters.get("boundary"));
  if (type?.essence === "application/x-www-form-urlencoded")
    return native.parseQuery(`&${native.utf8ToString(bytes, false)}`);
  throw new TypeError("The Content-Type is neither multipart/form-data nor application/x-www-form-urlencoded");
}

export function includeBody<Owner extends object>(type: { prototype: Owner }, messageOf: (owner: Owner) => Message) {
  const bodyOf = (owner: object) => messageOf(owner as Owner).body;
  const readBytes = (owner: object) => (bodyOf(owner) ?? new Body("")).readBytes();
  const members = {
    get body() {
      return bodyOf(this)?.stream ?? null;
    },
    get bodyUsed() {
      return bodyOf(this)?.used ?? false;
    },
    async arrayBuffer() {
      return (await readBytes(this)).buffer;
    },
    async blob(this: Owner) {
      const bytes = await readBytes(this);
      const mimeType = extractMimeType(messageOf(this).headers.get("content-type"));
      return new Blob([bytes], { type: mimeType ? serializeMimeType(mimeType) : "" });
    },
    async bytes() {
      return await readBytes(this);
    },
    async formData(this: Owner) {
      const form = new FormData();
      for (const entry of decodeForm(await readBytes(this), messageOf(this))) entriesOf(form)?.push(entry);
      return form;
    },
    async json() {
      return JSON.parse((await bodyOf(this)?.readText()) ?? "");
    },
    async text() {
      return (await bodyOf(this)?.readText()) ?? "";
    },
  };
  Object.defineProperties(type.prototype, Object.getOwnPropertyDescriptors(members));
}
