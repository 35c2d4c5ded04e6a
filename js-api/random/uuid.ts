import { native } from "../native.ts";

/** Drawn anew each time: bytes kept for later would be the same in each fork of a template. */
const bytes = new Uint8Array(16);

/** https://w3c.github.io/webcrypto/#dfn-generate-a-random-uuid */
export function randomUuid(): string {
  native.fillRandom(bytes);
  bytes[6] = ((bytes[6] as number) & 0x0f) | 0x40;
  bytes[8] = ((bytes[8] as number) & 0x3f) | 0x80;
  const hex = bytes.toHex();
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
}
