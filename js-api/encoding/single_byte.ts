// https://encoding.spec.whatwg.org/#legacy-single-byte-encodings
import { ERROR, icuTable, type Step, type Table, withoutPrivateUse } from "./stepping_decoder.ts";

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

const steps = new Map<string, Step>();

export function singleByte(name: string): Step {
  let step = steps.get(name);
  if (!step) {
    const table = tableOf(name);
    const codePoints = Int32Array.from({ length: 256 }, (_, byte) => (byte < 0x80 ? byte : table(byte)));
    step = (decoder) => decoder.emit(codePoints[decoder.byte(0)] as number, 1);
    steps.set(name, step);
  }
  return step;
}
