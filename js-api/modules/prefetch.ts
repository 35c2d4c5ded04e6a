// `require` asks for one file at a time, and a call to the supervisor takes longer than most files take to run.
// So the files that a module's text names, and those that they name, are read together beforehand.
import { isBundleLoaded } from "../lazy/lazy.ts";
import type { Code } from "../native.ts";
import { nextTick } from "../timers/timers.ts";
import { folderOf } from "../url/file_url.ts";
import { joinPath, orWithJs, readCode } from "./packages.ts";
import { compiledSources } from "./sources.ts";
import { isInPackage } from "./template_names.ts";

const REQUIRE = /require\(["']\.\.?\/[^"'\n]*(?=["']\))/g;
/** As many as one call takes. */
const BATCH = 32;
/** Some guesses are wrong, so there is an end to what is held for them. */
const MOST_HELD = 1 << 20;

/** Dropped after the task, and with it what was never required. */
const prefetched = new Map<string, Code>();
let held = 0;
/** The likeliest to be needed next is the last. */
const waiting: string[] = [];
const guessed = new Set<string>();
const scanned = new Set<string>();

/** A script that has `fs` may write a file just before it requires it. */
const staysTheSame = (path: string) =>
  isInPackage(path) || !(isBundleLoaded("node_fs") || isBundleLoaded("node_fs.promises"));

function scan(path: string, text: string): void {
  if (scanned.has(path)) return;
  scanned.add(path);
  const folder = folderOf(path);
  for (const call of text.match(REQUIRE)?.reverse() ?? []) {
    const named = joinPath(folder, call.slice('require("'.length));
    const guess = named.endsWith(".js") || named.endsWith(".cjs") ? named : orWithJs(named);
    if (!guessed.has(guess) && !named.endsWith(".json")) waiting.push(guess);
    guessed.add(guess);
  }
}

function dropGuesses(): void {
  prefetched.clear();
  waiting.length = 0;
  held = 0;
}

/** Takes note of what a running module may require. */
export function expectRequiresOf(from: string): void {
  if (!scanned.has(from) && staysTheSame(from)) scan(from, compiledSources.get(from)?.text ?? "");
}

/** Reads a file, with no call if it was guessed before, and else with the next guesses in the same call. */
export function readWithGuesses(path: string): Code {
  const code = staysTheSame(path) ? prefetched.get(path) : undefined;
  if (code) {
    prefetched.delete(path);
    held -= code[2].length;
    return code;
  }
  guessed.add(path);
  const guesses = held < MOST_HELD ? waiting.splice(1 - BATCH).filter((it) => it !== path) : [];
  if (guesses.length > 0 && prefetched.size === 0) nextTick(dropGuesses);
  const files = readCode([...guesses, path]);
  for (const [i, guess] of guesses.entries()) {
    const file = files[i] as Code;
    prefetched.set(guess, file);
    held += file[2].length;
    if (file[0]) scan(file[1], file[2]);
  }
  return files.at(-1) as Code;
}
