// https://w3c.github.io/FileAPI/#url. A tab keeps its own store until it starts a worker, and the supervisor then does.
import { decodeUtf8 } from "../encoding/utf8.ts";
import { job } from "../global/job.ts";
import { loadBundle } from "../lazy/lazy.ts";
import { native } from "../native.ts";
import { randomUuid } from "../random/uuid.ts";
import { resolveUrl, URL } from "../url/url.ts";
import { requireArguments, toDomString } from "../webidl.ts";
import type { Blob } from "./blob.bundle.ts";

declare module "../native.ts" {
  interface Native {
    shareBlob(url: string, type: string, bytes: Uint8Array): void;
    readSharedBlob(url: string): [type: string, bytes: ArrayBuffer] | undefined;
    revokeSharedBlob(url: string): void;
  }
}

const own = new Map<string, Blob>();
let hasHadWorkers = false;

const isShared = () => hasHadWorkers || job.isWorker;
const blobs = () => loadBundle<typeof import("./blob.bundle.ts")>("blob");

function share(url: string, blob: Blob): void {
  native.shareBlob(url, blob.type, blobs().bytesOfBlob(blob));
}

/** Before a worker is started. */
export function shareBlobUrls(): void {
  hasHadWorkers = true;
  for (const [url, blob] of own) {
    share(url, blob);
    own.delete(url);
  }
}

/** `url` must be normalised. */
export function blobAt(url: string): Blob | undefined {
  const key = url.split("#", 1)[0] as string;
  if (!isShared()) return own.get(key);
  const found = native.readSharedBlob(key);
  return found && blobs().blobOfBytes(new Uint8Array(found[1]), found[0]);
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
    if (isShared()) share(url, blob as Blob);
    else own.set(url, blob as Blob);
    return url;
  },

  revokeObjectURL(url: unknown): void {
    requireArguments(arguments.length, 1, "URL.revokeObjectURL");
    const key = resolveUrl(toDomString(url)) ?? "";
    if (isShared()) native.revokeSharedBlob(key);
    else own.delete(key);
  },
});
