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

/** The help's sections, each a list of entries: a form, and then its meaning after two spaces or on the next line. */
function readHelp(...command: string[]): Map<string, [string, string][]> {
  const text = execFileSync(program, [...command, "--help"], { encoding: "utf8" });
  const sections = new Map<string, [string, string][]>();
  for (const [, title = "", body = ""] of text.matchAll(/^(\w+):\n((?: .*\n)+)/gm)) {
    const entries = body.split(/^ {2}(?! )/m).slice(1);
    sections.set(
      title,
      entries.map((entry) => {
        const [form = "", ...lines] = entry.trim().split(/\s{2,}/);
        return [form, lines.join(" ")];
      }),
    );
  }
  return sections;
}

function readCommand(name: string, help: string): Command {
  const sections = readHelp(...(name ? [name] : []));
  const options = [...sections.values()].flat().flatMap(([form, help]) => {
    const [, names, type = ""] = /^((?:-\w, )?--[\w-]+)(.*)/.exec(form) ?? [];
    const value = !type ? "none" : type.startsWith("[=") ? "optional" : type.startsWith("=") ? "attached" : "separate";
    return (names?.split(", ") ?? []).map((name): Option => ({ name, help, value, takesPath: /FILE|PATH/.test(type) }));
  });
  const takesFiles = sections.get("Arguments")?.some(([form]) => /SCRIPT|FILE|PATH/.test(form)) ?? false;
  return { name, help, options, takesFiles };
}

const quote = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

function forBash(main: Command, commands: Command[]): string {
  const branch = ({ name, options, takesFiles }: Command) => {
    const list = (test: (option: Option) => boolean) =>
      quote(options.flatMap((it) => (test(it) ? it.name : [])).join(" "));
    const words = name ? "" : [...commands.map((it) => it.name), "help"].join(" ");
    return `    ${name || "''"}) words=${quote(words)} files=${takesFiles} options=${list(() => true)}
      valued=${list((it) => it.value === "separate")} paths=${list((it) => it.takesPath)} ;;`;
  };
  return `_bulkhead() {
  local word=$2 previous=$3 command= words= files=false options= valued= paths=
  ((COMP_CWORD == 1)) || command=\${COMP_WORDS[1]}
  # Without a command, it is \`run\`.
  case $command in ${[...commands.map(({ name }) => name), "''"].join(" | ")}) ;; help) ((COMP_CWORD > 2)) || command= ;; *) command=run ;; esac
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
  _arguments ${main.options.map(describe).join(" ")} '1:command:{_describe command commands; _files}'
  return
fi
# Without a command, it is \`run\`.
if [[ $words[2] == (${commands.map(({ name }) => name).join("|")}) ]]; then
  shift words
  ((CURRENT--))
else
  words[1]=run
fi
case $words[1] in
${commands.map(branch).join("\n")}
esac
`;
}

function forFish(main: Command, commands: Command[]): string {
  const lines = ["complete -c bulkhead -f"];
  for (const { name, help, options, takesFiles } of [main, ...commands]) {
    // Without a command, it is `run`.
    const others = commands.flatMap((it) => (it.name === "run" ? [] : it.name)).join(" ");
    const seen = name === "run" ? `not __fish_seen_subcommand_from ${others}` : `__fish_seen_subcommand_from ${name}`;
    const within = `complete -c bulkhead -n ${quote(name ? seen : "__fish_use_subcommand")}`;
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

const commands = (readHelp().get("Commands") ?? []).map(([name, help]) => readCommand(name, help));
const bare = readCommand("", "");
// The first word may be that of a `run` too.
const ofRun = commands.find(({ name }) => name === "run")?.options.filter(({ name }) => !/^(-h|--help)$/.test(name));
const main = { ...bare, options: [...bare.options, ...(ofRun ?? [])], takesFiles: true };
for (const [path, write] of [
  ["bash-completion/completions/bulkhead", forBash],
  ["zsh/site-functions/_bulkhead", forZsh],
  ["fish/vendor_completions.d/bulkhead.fish", forFish],
] as const) {
  mkdirSync(dirname(join(share, path)), { recursive: true });
  writeFileSync(join(share, path), write(main, commands));
}
