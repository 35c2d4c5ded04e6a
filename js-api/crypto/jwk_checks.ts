// What the algorithms check in a JSON Web Key, and read from it.
import { type Grant, refuse } from "./algorithm.ts";
import type { Jwk, JwkMember } from "./jwk.ts";

export function checkMember(jwk: Jwk, name: JwkMember, expected: string | undefined): void {
  if (jwk[name] !== expected)
    refuse("DataError", `The JSON Web Key's "${name}" must be ${expected ?? "absent"}, not ${jwk[name]}`);
}

/** What every algorithm checks. */
export function checkJwk(jwk: Jwk, kty: string, use: "enc" | "sig", { extractable, usages }: Grant): void {
  checkMember(jwk, "kty", kty);
  if (usages.length > 0 && jwk.use !== undefined) checkMember(jwk, "use", use);
  const { key_ops: allowed = usages } = jwk;
  if (new Set(allowed).size < allowed.length) refuse("DataError", `The JSON Web Key's "key_ops" has a usage twice`);
  const missing = usages.find((usage) => !allowed.includes(usage));
  if (missing) refuse("DataError", `The JSON Web Key's "key_ops" lacks "${missing}"`);
  if (extractable && jwk.ext === false) refuse("DataError", "The JSON Web Key is marked as not extractable");
}

/** A key need not say what it is for. */
export function checkAlg(jwk: Jwk, expected: string | undefined): void {
  if (jwk.alg !== undefined) checkMember(jwk, "alg", expected);
}

export function decodeMember(jwk: Jwk, name: JwkMember, size?: number): Uint8Array {
  const text = jwk[name] ?? refuse("DataError", `The JSON Web Key lacks "${name}"`);
  let bytes: Uint8Array;
  try {
    // Node.js also takes the other alphabet, and keys are stored that way.
    bytes = Uint8Array.fromBase64(text.replaceAll("-", "+").replaceAll("_", "/"));
  } catch {
    refuse("DataError", `The JSON Web Key's "${name}" is not base64url`);
  }
  if (size !== undefined && bytes.length !== size)
    refuse("DataError", `The JSON Web Key's "${name}" must have ${size} bytes`);
  return bytes;
}

export function encodeMember(bytes: Uint8Array): string {
  return bytes.toBase64({ alphabet: "base64url", omitPadding: true });
}
