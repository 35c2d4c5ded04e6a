// https://encoding.spec.whatwg.org/#legacy-single-byte-encodings
import { native } from "../native.ts";
import { ERROR, icuTable, type Table, withoutPrivateUse } from "./stepping_decoder.ts";
import type { Decoder } from "./text_decoder.ts";

/** From 0xA1 on. ICU lacks this one. */
const ISO_8859_16 =
  "ĄąŁ€„Š§š©Ș«Ź\u00adźŻ°±ČłŽ”¶·žčș»ŒœŸżÀÁÂĂÄĆÆÇÈÉÊËÌÍÎÏĐŃÒÓÔŐÖŚŰÙÚÛÜĘȚßàáâăäćæçèéêëìíîïđńòóôőöśűùúûüęțÿ";

/** Where the standard's index differs from ICU's table. */
const CORRECTIONS: Record<string, Map<number, number>> = {
  "koi8-u": new Map().set(0xae, 0x45e).set(0xbe, 0x40e),
  "windows-1253": new Map().set(0xaa, ERROR),
  "windows-1255": new Map().set(0xca, 0x5ba),
};

function tableOf(name: string): Table {
  if (name === "x-user-defined") return (byte) => 0xf700 + byte;
  if (name === "iso-8859-16") return (byte) => (byte < 0xa1 ? byte : ISO_8859_16.charCodeAt(byte - 0xa1));
  if (name === "windows-874") return icuTable(name, withoutPrivateUse);
  return icuTable(name, (codePoint, byte) => CORRECTIONS[name]?.get(byte) ?? codePoint);
}

class SingleByteDecoder implements Decoder {
  readonly unread = 0;
  /** No index has U+FFFD, so it can stand for the gaps. */
  readonly #units: Uint16Array;

  constructor(table: Table) {
    const codePoints = Array.from({ length: 256 }, (_, byte) => (byte < 0x80 ? byte : table(byte)));
    this.#units = Uint16Array.from(codePoints, (codePoint) => (codePoint === ERROR ? 0xfffd : codePoint));
  }

  decode(bytes: Uint8Array, _isLast: boolean, fatal: boolean): string | undefined {
    if (native.bufferIsAscii(bytes)) return native.latin1ToString(bytes);
    const table = this.#units;
    const units = new Uint16Array(bytes.length);
    for (let i = 0; i < units.length; i++) units[i] = table[bytes[i] as number] as number;
    const text = native.utf16ToString(units);
    return fatal && text.includes("\ufffd") ? undefined : text;
  }
}

/** They have no state, so one serves every stream. */
const decoders = new Map<string, Decoder>();

export function singleByteDecoder(name: string): Decoder {
  return decoders.getOrInsertComputed(name, () => new SingleByteDecoder(tableOf(name)));
}
