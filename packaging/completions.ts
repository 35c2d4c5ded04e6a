// Writes completion for bash, zsh and fish from the program's own help: `node completions.ts PROGRAM SHARE_FOLDER`.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const [program, share] = process.argv.slice(2) as [string, string];

interface Option {
  name: string;
  help: string;
  /** A value that is `attached` follows an equals sign, and is never the next argument. */
  value: "none" | "separate" | "attached" | "optional";
  takesPath: boolean;
}

interface Command {
  name: string;
  help: string;
  options: Option[];
  takesFiles: boolean;
}

/** The help's sections, each a list of what is named at the left and its description, which begins at column 30. */
function readHelp(...command: string[]): Map<string, [string, string][]> {
  const text = execFileSync(program, [...command, "--help"], { encoding: "utf8" });
  const sections = new Map<string, [string, string][]>();
  for (const [, title = "", body = ""] of text.matchAll(/^(\w+):\n((?: .*\n)+)/gm)) {
    const entries = body.split(/\n(?! {30})/).map((entry): [string, string] => {
      const lineEnd = entry.indexOf("\n");
      // A long name has the first line to itself.
      const column = entry[29] === " " && lineEnd !== 30 && entry[lineEnd - 1] !== " " ? 30 : lineEnd;
      return [entry.slice(0, column).trim(), entry.slice(column).replace(/\s+/g, " ").trim()];
    });
    sections.set(
      title,
      entries.filter(([left]) => left !== ""),
    );
  }
  return sections;
}

function readCommand(name: string, help: string): Command {
  const sections = readHelp(...(name ? [name] : []));
  const options = [...sections.values()].flat().flatMap(([left, help]) => {
    if (!left.startsWith("-")) return [];
    const words = left.replace(/\{.*?\}/g, "").split(/,?\s+/);
    const type = words.find((word) => !word.startsWith("-")) ?? "";
    const value = !type ? "none" : type.startsWith("[=") ? "optional" : type.startsWith("=") ? "attached" : "separate";
    const names = words.filter((word) => word.startsWith("-"));
    return names.map((name): Option => ({ name, help, value, takesPath: /FILE|PATH/.test(type) }));
  });
  const takesFiles = sections.get("POSITIONALS")?.some(([left]) => /SCRIPT|FILE|PATH/.test(left)) ?? false;
  return { name, help, options, takesFiles };
}

const quote = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

function forBash(main: Command, commands: Command[]): string {
  const branch = ({ name, options, takesFiles }: Command) => {
    const list = (test: (option: Option) => boolean) =>
      quote(options.flatMap((it) => (test(it) ? it.name : [])).join(" "));
    const words = name ? "" : commands.map((it) => it.name).join(" ");
    return `    ${name || "''"}) words=${quote(words)} files=${takesFiles} options=${list(() => true)}
      valued=${list((it) => it.value === "separate")} paths=${list((it) => it.takesPath)} ;;`;
  };
  return `_bulkhead() {
  local word=$2 previous=$3 command= words= files=false options= valued= paths=
  ((COMP_CWORD == 1)) || command=\${COMP_WORDS[1]}
  case $command in
${[main, ...commands].map(branch).join("\n")}
  esac
  # Bash makes a word of the equals sign in --option=value.
  [[ $previous != = ]] || previous=\${COMP_WORDS[COMP_CWORD - 2]} valued=$previous
  [[ \${COMP_WORDS[COMP_CWORD]} != = ]] || valued=$previous
  if [[ " $valued " == *" $previous "* ]]; then
    words= files=false
    [[ " $paths " != *" $previous "* ]] || files=true
  elif [[ $word == -* ]]; then
    words=$options files=false
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  ! $files || compopt -o default
}
complete -F _bulkhead bulkhead
`;
}

function forZsh(main: Command, commands: Command[]): string {
  const describe = ({ name, help, value, takesPath }: Option) => {
    const equals = { none: "", separate: name.startsWith("--") ? "=" : "", attached: "=-", optional: "=-" }[value];
    const argument = value === "none" ? "" : `${value === "optional" ? ":" : ""}:value:${takesPath ? "_files" : " "}`;
    return quote(`*${name}${equals}[${help.replace(/[[\]]/g, "\\$&")}]${argument}`);
  };
  const branch = ({ name, options, takesFiles }: Command) =>
    `  ${name}) _arguments -S ${options.map(describe).join(" ")} ${takesFiles ? "'*:file:_files'" : ""} ;;`;
  return `#compdef bulkhead
if ((CURRENT == 2)); then
  local -a commands=(${commands.map(({ name, help }) => quote(`${name}:${help}`)).join(" ")})
  _arguments ${main.options.map(describe).join(" ")} '1:command:{_describe command commands}'
  return
fi
shift words
((CURRENT--))
case $words[1] in
${commands.map(branch).join("\n")}
esac
`;
}

function forFish(main: Command, commands: Command[]): string {
  const lines = ["complete -c bulkhead -f"];
  for (const { name, help, options, takesFiles } of [main, ...commands]) {
    const within = `complete -c bulkhead -n ${quote(name ? `__fish_seen_subcommand_from ${name}` : "__fish_use_subcommand")}`;
    if (name) lines.push(`complete -c bulkhead -n __fish_use_subcommand -a ${name} -d ${quote(help)}`);
    if (takesFiles) lines.push(`${within} -F`);
    for (const option of options) {
      const flag = option.name.startsWith("--") ? `-l ${option.name.slice(2)}` : `-s ${option.name.slice(1)}`;
      const value = option.value !== "separate" ? "" : option.takesPath ? " -rF" : " -x";
      lines.push(`${within} ${flag}${value} -d ${quote(option.help)}`);
    }
  }
  return `${lines.join("\n")}\n`;
}

const main = readCommand("", "");
const commands = (readHelp().get("SUBCOMMANDS") ?? []).map(([name, help]) => readCommand(name, help));
for (const [path, write] of [
  ["bash-completion/completions/bulkhead", forBash],
  ["zsh/site-functions/_bulkhead", forZsh],
  ["fish/vendor_completions.d/bulkhead.fish", forFish],
] as const) {
  mkdirSync(dirname(join(share, path)), { recursive: true });
  writeFileSync(join(share, path), write(main, commands));
}
