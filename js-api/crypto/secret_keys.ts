// The formats that AES and HMAC keys share.
import { type Grant, type KeyData, type KeyFormat, refuseFormat } from "./algorithm.ts";
import type { Jwk } from "./jwk.ts";
import { checkJwk, decodeMember, encodeMember } from "./jwk_checks.ts";
import { type Key, secretOf } from "./key.ts";

export function importSecret(name: string, data: KeyData, use: "enc" | "sig", grant: Grant): Uint8Array {
  if (data.format === "raw") return new Uint8Array(data.bytes);
  if (data.format !== "jwk") return refuseFormat(name, data.format);
  checkJwk(data.jwk, "oct", use, grant);
  return decodeMember(data.jwk, "k");
}

export function exportSecret(key: Key, format: KeyFormat, alg: string | undefined): Uint8Array<ArrayBuffer> | Jwk {
  if (format === "raw") return new Uint8Array(secretOf(key));
  return format === "jwk"
    ? { kty: "oct", k: encodeMember(secretOf(key)), alg }
    : refuseFormat(key.algorithm.name, format);
}
