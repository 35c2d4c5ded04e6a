// https://w3c.github.io/webappsec-subresource-integrity/#does-response-match-metadatalist
import { Body } from "./body.ts";
import { networkError } from "./errors.ts";
import type { ResponseState } from "./response.ts";

declare const crypto: { subtle: { digest(algorithm: string, bytes: Uint8Array): Promise<ArrayBuffer> } };

/** Reads the whole body, and puts it back if it has one of the strongest digests that `metadata` lists. */
export async function checkIntegrity(response: ResponseState, metadata: string): Promise<void> {
  const digests = [...metadata.matchAll(/(?:^|\s)sha(256|384|512)-([^\s?=]*)/gi)];
  if (digests.length === 0) return;
  const bits = Math.max(...digests.map((digest) => Number(digest[1])));
  const bytes = (await response.body?.readBytes()) ?? new Uint8Array();
  const digest = new Uint8Array(await crypto.subtle.digest(`SHA-${bits}`, bytes));
  const spellings = (["base64", "base64url"] as const).map((alphabet) =>
    digest.toBase64({ alphabet, omitPadding: true }),
  );
  if (!digests.some(([, , expected]) => spellings.includes(expected as string))) {
    throw networkError(new Error("the reply does not match the request's integrity"));
  }
  response.body &&= new Body(bytes);
}
