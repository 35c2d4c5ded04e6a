// https://fetch.spec.whatwg.org/#handle-content-codings
import { loadBundle } from "../lazy/lazy.ts";
import { concatenate, type Source } from "./body.ts";
import { networkError } from "./errors.ts";

type Codecs = typeof import("../compression/codec.bundle.ts");
type Format = ConstructorParameters<Codecs["Codec"]>[0];

const FORMATS = new Map<string, Format>([
  ["gzip", "gzip"],
  ["x-gzip", "gzip"],
  ["deflate", "deflate"],
  ["br", "brotli"],
]);
/** Each holds memory of its own. */
const MAX_CODINGS = 5;

/** Some servers send `deflate` without it: https://www.rfc-editor.org/rfc/rfc1950#section-2.2 */
function hasZlibHeader([method = 0, flags = 0]: Uint8Array): boolean {
  return (method & 0x8f) === 8 && (method * 256 + flags) % 31 === 0;
}

/** https://www.rfc-editor.org/rfc/rfc1952#section-2.2 */
function startsGzipMember(bytes: Uint8Array): boolean {
  return bytes[0] === 0x1f && bytes[1] === 0x8b;
}

/** `bytes` and what follows them, until there are at least `count` or the source ends. */
async function extend(bytes: Uint8Array, count: number, source: Source): Promise<Uint8Array> {
  const more = bytes.length < count && (await source.read());
  return more ? extend(bytes.length > 0 ? concatenate([bytes, more]) : more, count, source) : bytes;
}

/** Bad data fails the body, and frees its connection. */
function* checked<Rest>(output: Generator<Uint8Array, Rest>, source: Source): Generator<Uint8Array, Rest> {
  try {
    return yield* output;
  } catch (cause) {
    source.cancel(cause);
    throw networkError(cause, "terminated");
  }
}

/** Decompresses only as much as is read, so a small reply cannot become a large buffer. */
async function* decompressed(source: Source, format: Format): AsyncGenerator<Uint8Array, undefined> {
  let input = await extend(new Uint8Array(), 2, source);
  if (input.length === 0) return;
  const { Codec } = loadBundle<Codecs>("codec");
  do {
    const codec = new Codec(format === "deflate" && !hasZlibHeader(input) ? "deflate-raw" : format, "decompress");
    try {
      while (!codec.ended) {
        input = await extend(input, 1, source);
        if (input.length > 0) input = yield* checked(codec.pushToEnd(input), source);
        else yield* checked(codec.finish(), source);
      }
    } finally {
      codec.close();
    }
    input = await extend(input, 2, source);
  } while (format === "gzip" && startsGzipMember(input));
  // Whatever follows is padding, as it is to a browser. Reading it lets the connection be used again.
  while (await source.read());
}

function decompress(source: Source, format: Format): Source {
  const chunks = decompressed(source, format);
  return {
    read: async () => (await chunks.next()).value,
    cancel(reason) {
      chunks.return(undefined);
      return source.cancel(reason);
    },
  };
}

/** A coding that is not known leaves the bytes as they came. */
export function decodeContent(source: Source, contentEncoding: string | undefined): Source {
  if (contentEncoding === undefined) return source;
  const codings = contentEncoding.toLowerCase().match(/[^\s,]+/g) ?? [];
  const formats = codings.filter((coding) => coding !== "identity").map((coding) => FORMATS.get(coding));
  if (formats.includes(undefined)) return source;
  if (formats.length <= MAX_CODINGS) return (formats as Format[]).reduceRight(decompress, source);
  source.cancel(undefined);
  throw networkError(new RangeError(`the reply has more than ${MAX_CODINGS} content codings`));
}
