// https://nodejs.org/api/util.html#utilparseargsconfig
import { process } from "../process/process.ts";
import { invalidArgType, nodeError } from "./node.bundle.ts";

type Options = Record<string, { type: string; short?: string; multiple?: boolean; default?: unknown }>;

interface Config {
  args?: string[];
  options?: Options;
  strict?: boolean;
  allowPositionals?: boolean;
  allowNegative?: boolean;
  tokens?: boolean;
}

interface OptionToken {
  kind: "option";
  name: string;
  rawName: string;
  index: number;
  value: string | undefined;
  inlineValue: boolean | undefined;
}

type Token =
  OptionToken | { kind: "positional"; index: number; value: string } | { kind: "option-terminator"; index: number };

const misuse = (code: string, message: string) => nodeError(TypeError, `ERR_PARSE_ARGS_${code}`, message);

function tokenize(args: string[], options: Options): Token[] {
  const tokens: Token[] = [];
  let terminated = false;
  let next = 0;
  const addOption = (index: number, name: string, rawName: string, inline: string | undefined) => {
    const value = inline ?? (options[name]?.type === "string" ? args[next++] : undefined);
    const inlineValue = value === undefined ? undefined : inline !== undefined;
    tokens.push({ kind: "option", name, rawName, index, value, inlineValue });
  };
  while (next < args.length) {
    const index = next++;
    const arg = args[index] as string;
    if (terminated || arg === "-" || !arg.startsWith("-")) {
      tokens.push({ kind: "positional", index, value: arg });
    } else if (arg === "--") {
      terminated = true;
      tokens.push({ kind: "option-terminator", index });
    } else if (arg.startsWith("--")) {
      const [, name = "", value] = /^--(.[^=]*)(?:=(.*))?$/s.exec(arg) ?? [];
      addOption(index, name, `--${name}`, value);
    } else {
      for (let i = 1; i < arg.length; i++) {
        const name = Object.keys(options).find((it) => options[it]?.short === arg[i]) ?? (arg[i] as string);
        const takesRest = options[name]?.type === "string";
        addOption(index, name, `-${arg[i]}`, (takesRest && arg.slice(i + 1)) || undefined);
        if (takesRest) break;
      }
    }
  }
  return tokens;
}

function checkOption({ rawName, value, inlineValue }: OptionToken, type: string | undefined): void {
  if (!type) throw misuse("UNKNOWN_OPTION", `Unknown option '${rawName}'`);
  const refuse = (why: string) => misuse("INVALID_OPTION_VALUE", `Option '${rawName}' ${why}`);
  if (type === "boolean" && value !== undefined) throw refuse("does not take an argument");
  if (type === "string" && value === undefined) throw refuse("argument missing");
  if (inlineValue === false && /^-./.test(value as string)) throw refuse("argument is ambiguous: join it with '='");
}

export function parseArgs(config: Config = {}): object {
  const { args = process.argv.slice(2), strict = true, allowPositionals = !strict, allowNegative } = config;
  const options: Options = Object.assign(Object.create(null), config.options);
  for (const [name, { type }] of Object.entries(options)) {
    if (type !== "string" && type !== "boolean")
      throw invalidArgType(`options.${name}.type`, "'string' or 'boolean'", type);
  }
  const values: Record<string, unknown> = Object.create(null);
  const positionals: string[] = [];
  const tokens = tokenize(args, options);
  for (const token of tokens) {
    if (token.kind === "positional") {
      if (!allowPositionals) throw misuse("UNEXPECTED_POSITIONAL", `Unexpected argument '${token.value}'`);
      positionals.push(token.value);
    } else if (token.kind === "option") {
      const negated = allowNegative && token.name.startsWith("no-") && token.value === undefined;
      if (negated) token.name = token.name.slice("no-".length);
      const option = options[token.name];
      if (strict) checkOption(token, option?.type);
      const value = token.value ?? !negated;
      values[token.name] = option?.multiple ? [...((values[token.name] ?? []) as unknown[]), value] : value;
    }
  }
  for (const [name, option] of Object.entries(options))
    if (option.default !== undefined) values[name] ??= option.default;
  return { values, positionals, ...(config.tokens && { tokens }) };
}
