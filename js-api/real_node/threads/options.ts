// The options of `node` that a worker is given.
import { binding, internal, process } from "../internals.ts";

/** Node.js takes these only for a whole process. */
const OF_A_PROCESS =
  /^--(title|v8-pool-size|zero-fill-buffers|icu-data-dir|tls-cipher-list|secure-heap.*|openssl-.*|(enable|force)-fips|use-largepages)(=|$)/;

function takesValue(option: string): boolean {
  const { kString, kStringList } = binding("options").types;
  const type = internal("internal/options").getCLIOptionsInfo().options.get(option)?.type;
  return type === kString || type === kStringList;
}

/** Node.js would take a word without a dash for its script. */
export function invalidOptions(words: string[]): string[] | undefined {
  const isInvalid = (word: string, i: number) =>
    !process.allowedNodeEnvironmentFlags.has(word) ||
    OF_A_PROCESS.test(word) ||
    (i === words.length - 1 && takesValue(word));
  const invalid = words.filter((word, i) => word.startsWith("-") && isInvalid(word, i));
  return invalid.length > 0 ? invalid : undefined;
}

/** Those of the variable NODE_OPTIONS, in which quotes hold a word together. */
export const wordsOf = (text = ""): string[] =>
  (text.match(/(?:"[^"]*"|[^\s"])+/g) ?? []).map((word) => word.replaceAll('"', ""));

export function valuesOf(words: string[], ...options: string[]): string[] {
  return words.flatMap((word, i) => {
    const [option, value = words[i + 1]] = word.split(/=(.*)/s, 2) as [string, string?];
    return options.includes(option) && value !== undefined ? [value] : [];
  });
}
