// Checks and converts the arguments of `fs`, with Node's errors.
import { abortError, invalidArgType, invalidArgValue, nodeError, outOfRange } from "../node/node.bundle.ts";
import { Buffer, encodingOf } from "../node/node_buffer.bundle.ts";
import { fileUrlToPath } from "../url/file_url.ts";
import { URL } from "../url/url.ts";
import { nextTurn, type Steps } from "./broker.ts";
import { constants } from "./constants.ts";

export type Options = Record<string, unknown> & { encoding?: string | null };

const { O_APPEND, O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_SYNC, O_TRUNC, O_WRONLY } = constants;
const BASIC_FLAGS: Record<string, number> = {
  r: O_RDONLY,
  w: O_WRONLY | O_CREAT | O_TRUNC,
  a: O_WRONLY | O_CREAT | O_APPEND,
};
const FLAG_NAMES = "r rs sr r+ rs+ sr+ w wx xw w+ wx+ xw+ a ax xa as sa a+ ax+ xa+ as+ sa+".split(" ");

function textOfPath(value: unknown, name: string): string {
  if (typeof value === "string") return value;
  if (value instanceof Uint8Array) {
    const text = Buffer.from(value).toString();
    // Otherwise the text would be the name of another file.
    if (Buffer.from(text).equals(Buffer.from(value))) return text;
    throw invalidArgValue(name, value, "must be UTF-8");
  }
  if (!(value instanceof URL)) throw invalidArgType(name, "of type string or an instance of Buffer or URL", value);
  const url = `${value}`;
  if (url.startsWith("file:")) return fileUrlToPath(url);
  throw nodeError(TypeError, "ERR_INVALID_URL_SCHEME", "The URL must be of scheme file");
}

export function toPath(value: unknown, name = "path"): string {
  const path = textOfPath(value, name);
  if (!path.includes("\0")) return path;
  throw invalidArgValue(name, path, "must be a string, Uint8Array, or URL without null bytes");
}

export function toInteger(value: unknown, name: string, least = 0, most = Number.MAX_SAFE_INTEGER): number {
  if (typeof value !== "number") throw invalidArgType(name, "of type number", value);
  if (!Number.isInteger(value)) throw outOfRange(name, "an integer", value);
  if (value < least || value > most) throw outOfRange(name, `>= ${least} && <= ${most}`, value);
  return value;
}

export const toDescriptor = (value: unknown) => toInteger(value, "fd", 0, 2 ** 31 - 1);

/** Negative for the file's own position. */
export function toPosition(value: unknown): number {
  return toInteger(typeof value === "bigint" ? Number(value) : (value ?? -1), "position", -1);
}

export function toMode(value: unknown, otherwise?: number): number {
  if (typeof value !== "string") return toInteger(value ?? otherwise, "mode", 0, 2 ** 32 - 1);
  if (/^[0-7]{1,10}$/.test(value)) return Number.parseInt(value, 8);
  throw invalidArgValue("mode", value, "must be a 32-bit unsigned integer or an octal string");
}

/** https://nodejs.org/api/fs.html#file-system-flags */
export function toFlags(value: unknown): number {
  if (typeof value === "number") return toInteger(value, "flags", -(2 ** 31), 2 ** 31 - 1);
  if (typeof value !== "string" || !FLAG_NAMES.includes(value)) throw invalidArgValue("flags", value);
  let flags = 0;
  for (const letter of value) flags |= BASIC_FLAGS[letter] ?? (letter === "x" ? O_EXCL : letter === "s" ? O_SYNC : 0);
  return value.endsWith("+") ? (flags & ~O_WRONLY) | O_RDWR : flags;
}

export function toSeconds(time: unknown, name: string): number {
  const seconds = time instanceof Date ? time.getTime() / 1000 : typeof time === "string" ? Number(time) : time;
  if (!Number.isFinite(seconds)) throw invalidArgType(name, "an instance of Date or a time in seconds", time);
  return typeof time === "number" && time < 0 ? Date.now() / 1000 : (seconds as number);
}

/** A string stands for the encoding. */
export function toOptions(value: unknown): Options {
  if (value === undefined || value === null || typeof value === "function") return {};
  const options = (typeof value === "string" ? { encoding: value } : value) as Options;
  if (typeof options !== "object") throw invalidArgType("options", "of type string or object", value);
  const { encoding } = options;
  if (!encoding || encoding === "buffer" || Buffer.isEncoding(encoding)) return options;
  throw invalidArgValue("encoding", encoding, "is invalid encoding");
}

export function toView(value: unknown, name = "buffer", expected = ""): Uint8Array {
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  throw invalidArgType(name, `${expected}an instance of Buffer, TypedArray, or DataView`, value);
}

export function toBytes(value: unknown, encoding: unknown, name = "data"): Uint8Array {
  if (typeof value !== "string") return toView(value, name, "of type string or ");
  return Buffer.from(value, encodingOf(encoding || "utf8").name as "utf8");
}

export function decode(bytes: Buffer, encoding: Options["encoding"]): Buffer | string {
  return !encoding || encoding === "buffer" ? bytes : bytes.toString(encoding);
}

/** A name or path, as the options want it. */
export function encodeName(name: string, { encoding }: Options): Buffer | string {
  return !encoding || encoding === "utf8" ? name : decode(Buffer.from(name), encoding);
}

export function* stopIfAborted(options: Options): Steps<void> {
  const signal = options.signal as { aborted: boolean; reason: unknown } | undefined;
  if (!signal?.aborted) return;
  // It is no bad argument, so it goes to the callback.
  yield* nextTurn();
  throw abortError(signal);
}
