// The decoders of https://encoding.spec.whatwg.org/, sections 10 to 13.
import { BIG5_EXTRAS } from "./big5_extras.ts";
import {
  END,
  ERROR,
  icuTable,
  type Step,
  type SteppingDecoder,
  type Table,
  UNFINISHED,
  withoutPrivateUse,
} from "./stepping_decoder.ts";

const isIn = (value: number, lowest: number, highest: number) => value >= lowest && value <= highest;

/** A lead byte and one more, from `offset` on. If they mean nothing and the second is ASCII, that is read again. */
function readPair(decoder: SteppingDecoder, table: Table, offset = 0): number {
  if (decoder.awaits(offset + 1)) return UNFINISHED;
  const trail = decoder.byte(offset + 1);
  const codePoint = trail === END ? ERROR : table((decoder.byte(offset) << 8) | trail);
  return decoder.emit(codePoint, offset + (codePoint === ERROR && trail < 0x80 ? 1 : 2));
}

/** For an encoding in which 0x81 to 0xFE lead a pair. */
function readAsciiOrPair(decoder: SteppingDecoder, table: Table): number {
  const lead = decoder.byte(0);
  return isIn(lead, 0x81, 0xfe) ? readPair(decoder, table) : decoder.emit(lead < 0x80 ? lead : ERROR, 1);
}

const GB18030 = icuTable("gb18030", (codePoint, sequence) => (sequence === 0xa3a0 ? 0x3000 : codePoint));

/** https://encoding.spec.whatwg.org/#gb18030-decoder */
function gb18030(decoder: SteppingDecoder): number {
  const first = decoder.byte(0);
  const second = decoder.byte(1);
  if (first === 0x80) return decoder.emit(0x20ac, 1);
  if (!isIn(first, 0x81, 0xfe) || !isIn(second, 0x30, 0x39)) return readAsciiOrPair(decoder, GB18030);
  const third = decoder.byte(2);
  const fourth = decoder.byte(3);
  if (third !== END && !isIn(third, 0x81, 0xfe)) return decoder.emit(ERROR, 1);
  if (fourth === END) return decoder.awaits(3) ? UNFINISHED : decoder.emit(ERROR, 4);
  if (!isIn(fourth, 0x30, 0x39)) return decoder.emit(ERROR, 1);
  // GB18030-2022 gave these eighteen characters two-byte codes. On the web they also keep their old ones.
  const pointer = (((first - 0x81) * 10 + second - 0x30) * 126 + third - 0x81) * 10 + fourth - 0x30;
  if (isIn(pointer, 19057, 19064)) return decoder.emit(0x9fb4 + pointer - 19057, 4);
  if (isIn(pointer, 39076, 39085)) return decoder.emit(0xfe10 + pointer - 39076, 4);
  return decoder.emit(GB18030(((first << 24) | (second << 16) | (third << 8) | fourth) >>> 0), 4);
}

const BIG5_CORE = icuTable("windows-950", withoutPrivateUse);
const BIG5_HKSCS = icuTable("big5-hkscs", withoutPrivateUse);
const BIG5: Table = (pair) => BIG5_EXTRAS.get(pair) ?? (BIG5_CORE(pair) === ERROR ? BIG5_HKSCS(pair) : BIG5_CORE(pair));

/** https://encoding.spec.whatwg.org/#big5-decoder */
function big5(decoder: SteppingDecoder): number {
  const trail = decoder.byte(1);
  if (decoder.byte(0) !== 0x88 || ![0x62, 0x64, 0xa3, 0xa5].includes(trail)) return readAsciiOrPair(decoder, BIG5);
  // A letter and its accent.
  decoder.emit(trail < 0x80 ? 0xca : 0xea, 0);
  return decoder.emit(trail === 0x62 || trail === 0xa3 ? 0x304 : 0x30c, 2);
}

const EUC_KR = icuTable("windows-949", withoutPrivateUse);
const SHIFT_JIS = icuTable("windows-31j");
const EUC_JP = icuTable("euc-jp", withoutPrivateUse);
const HALF_WIDTH_KATAKANA = 0xff61;

/** Rows and cells count from zero. The standard's index is that of Shift_JIS. */
function jis0208(row: number, cell: number): number {
  if (!isIn(row, 0, 93) || !isIn(cell, 0, 93)) return ERROR;
  const lead = row >> 1;
  const trail = (row & 1) * 94 + cell;
  return SHIFT_JIS(((lead + (lead < 0x1f ? 0x81 : 0xc1)) << 8) | (trail + (trail < 0x3f ? 0x40 : 0x41)));
}

/** https://encoding.spec.whatwg.org/#shift_jis-decoder */
function shiftJis(decoder: SteppingDecoder): number {
  const lead = decoder.byte(0);
  if (lead <= 0x80) return decoder.emit(lead, 1);
  if (isIn(lead, 0xa1, 0xdf)) return decoder.emit(HALF_WIDTH_KATAKANA + lead - 0xa1, 1);
  return lead === 0xa0 || lead > 0xfc ? decoder.emit(ERROR, 1) : readPair(decoder, SHIFT_JIS);
}

function eucJpPair(pair: number): number {
  if (isIn(pair, 0x8ea1, 0x8edf)) return HALF_WIDTH_KATAKANA + pair - 0x8ea1;
  return jis0208((pair >> 8) - 0xa1, (pair & 0xff) - 0xa1);
}

/** IBM's additions start at row 0xF3. */
const jis0212: Table = (pair) => (pair < 0xf300 ? EUC_JP(0x8f0000 | pair) : ERROR);

/** https://encoding.spec.whatwg.org/#euc-jp-decoder */
function eucJp(decoder: SteppingDecoder): number {
  const lead = decoder.byte(0);
  if (lead === 0x8f && isIn(decoder.byte(1), 0xa1, 0xfe)) return readPair(decoder, jis0212, 1);
  if (lead === 0x8e || lead === 0x8f || isIn(lead, 0xa1, 0xfe)) return readPair(decoder, eucJpPair);
  return decoder.emit(lead < 0x80 ? lead : ERROR, 1);
}

const ESCAPE = 0x1b;

function readAscii(decoder: SteppingDecoder): number {
  const byte = decoder.byte(0);
  return decoder.emit(byte > 0x7f || byte === 0x0e || byte === 0x0f ? ERROR : byte, 1);
}

function readRoman(decoder: SteppingDecoder): number {
  if (decoder.byte(0) === 0x5c) return decoder.emit(0xa5, 1);
  return decoder.byte(0) === 0x7e ? decoder.emit(0x203e, 1) : readAscii(decoder);
}

function readKatakana(decoder: SteppingDecoder): number {
  const byte = decoder.byte(0);
  return decoder.emit(isIn(byte, 0x21, 0x5f) ? HALF_WIDTH_KATAKANA + byte - 0x21 : ERROR, 1);
}

function readKanji(decoder: SteppingDecoder): number {
  const lead = decoder.byte(0);
  if (!isIn(lead, 0x21, 0x7e) || decoder.byte(1) === ESCAPE) return decoder.emit(ERROR, 1);
  return decoder.awaits(1) ? UNFINISHED : decoder.emit(jis0208(lead - 0x21, decoder.byte(1) - 0x21), 2);
}

const MODES: Record<string, Step> = {
  "(B": readAscii,
  "(J": readRoman,
  "(I": readKatakana,
  "$@": readKanji,
  $B: readKanji,
};

/** https://encoding.spec.whatwg.org/#iso-2022-jp-decoder */
function createIso2022Jp(): Step {
  let mode: Step = readAscii;
  let followsEscape = false;
  return (decoder) => {
    let selected: Step | undefined;
    if (decoder.byte(0) === ESCAPE) {
      const second = String.fromCharCode(decoder.byte(1));
      if (decoder.awaits(second === "(" || second === "$" ? 2 : 1)) return UNFINISHED;
      selected = MODES[second + String.fromCharCode(decoder.byte(2))];
    }
    const isRepeated = followsEscape;
    followsEscape = selected !== undefined;
    if (!selected) return decoder.byte(0) === ESCAPE ? decoder.emit(ERROR, 1) : mode(decoder);
    mode = selected;
    return isRepeated ? decoder.emit(ERROR, 3) : 3;
  };
}

/** Each makes the step function for one stream. */
export const MULTI_BYTE: Record<string, () => Step> = {
  big5: () => big5,
  "euc-jp": () => eucJp,
  "euc-kr": () => (decoder) => readAsciiOrPair(decoder, EUC_KR),
  gb18030: () => gb18030,
  gbk: () => gb18030,
  "iso-2022-jp": createIso2022Jp,
  shift_jis: () => shiftJis,
};
