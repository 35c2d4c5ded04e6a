// https://encoding.spec.whatwg.org/#shared-utf-16-decoder
import { native } from "../native.ts";
import type { Decoder } from "./text_decoder.ts";

export class Utf16Decoder implements Decoder {
  unread = 0;

  constructor(readonly isBigEndian: boolean) {}

  decode(bytes: Uint8Array, isLast: boolean, fatal: boolean): string | undefined {
    const isUsable = !this.isBigEndian && bytes.byteOffset % 2 === 0 && bytes.length > 0;
    const { buffer, byteOffset } = isUsable ? bytes : new Uint8Array(bytes);
    const units = new Uint16Array(buffer, byteOffset, bytes.length >> 1);
    if (this.isBigEndian) {
      for (let i = 0; i < units.length; i++) units[i] = ((units[i] as number) << 8) | ((units[i] as number) >> 8);
    }
    const endsInHighSurrogate = ((units.at(-1) ?? 0) & 0xfc00) === 0xd800;
    const unfinished = (bytes.length % 2) + (endsInHighSurrogate ? 2 : 0);
    this.unread = isLast ? 0 : unfinished;
    const isCutShort = isLast && unfinished > 0;
    const text = native.utf16ToString(endsInHighSurrogate ? units.subarray(0, -1) : units);
    if (fatal) return text.isWellFormed() && !isCutShort ? text : undefined;
    return text.toWellFormed() + (isCutShort ? "\ufffd" : "");
  }
}
