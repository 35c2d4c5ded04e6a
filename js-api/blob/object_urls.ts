// https://w3c.github.io/FileAPI/#url. Each context has a store of its own.
import { decodeUtf8 } from "../encoding/utf8.ts";
import { loadBundle } from "../lazy/lazy.ts";
import { randomUuid } from "../random/uuid.ts";
import { resolveUrl, URL } from "../url/url.ts";
import { requireArguments, toDomString } from "../webidl.ts";
import type { Blob } from "./blob.bundle.ts";

const store = new Map<string, Blob>();
const blobs = () => loadBundle<typeof import("./blob.bundle.ts")>("blob");

/** `url` must be normalised. */
export function blobAt(url: string): Blob | undefined {
  return store.get(url.split("#", 1)[0] as string);
}

/** The same as text, for a script. */
export function readBlobUrl(url: string): { mediaType: string; text: string } | undefined {
  const blob = blobAt(url);
  if (!blob) return undefined;
  return { mediaType: (blob.type.split(";", 1)[0] as string).trim(), text: decodeUtf8(blobs().bytesOfBlob(blob)) };
}

Object.assign(URL, {
  createObjectURL(blob: unknown): string {
    if (!blobs().isBlob(blob)) throw new TypeError("URL.createObjectURL needs a Blob");
    const url = `blob:null/${randomUuid()}`;
    store.set(url, blob as Blob);
    return url;
  },

  revokeObjectURL(url: unknown): void {
    requireArguments(arguments.length, 1, "URL.revokeObjectURL");
    store.delete(resolveUrl(toDomString(url)) ?? "");
  },
});
