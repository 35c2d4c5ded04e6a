// Figures and places, as people read them.
import type { LeftOut } from "./events.ts";
import { type Callback, MILLISECOND, type Place } from "./run.ts";

const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const WHOLE = new Intl.NumberFormat("en");

export function formatDuration(nanoseconds: number): string {
  if (nanoseconds >= 999.5 * MILLISECOND) return `${THREE_DIGITS.format(nanoseconds / 1e9)} s`;
  if (nanoseconds >= 999_500) return `${THREE_DIGITS.format(nanoseconds / MILLISECOND)} ms`;
  return `${Math.round(nanoseconds / 1000)} µs`;
}

export const formatBytes = (bytes: number): string => `${THREE_DIGITS.format(bytes / 2 ** 20)} MB`;

export const formatCount = (count: number): string => WHOLE.format(count);

export const counted = (count: number, one: string, many = `${one}s`): string =>
  `${formatCount(count)} ${count === 1 ? one : many}`;

export const briefly = ({ file, line }: Place): string => `${file.slice(file.lastIndexOf("/") + 1)}:${line}`;

export function nameOf({ phase, place, wait }: Callback): string {
  const title = place ?? wait?.origin;
  return title ? `${phase} ${briefly(title)}` : phase;
}

/** Without the codes that colour it or move the cursor in a terminal, and other controls that no font has. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they begin with an escape
export const plainText = (text: string): string => text.replace(/\x1b\[[\d;?]*[a-z]|[^\P{Cc}\n\t]/giu, "");

export function listLeftOut(tasks: number, leftOut: LeftOut | undefined): string {
  const parts: [number, string, string?][] = [
    [tasks, "task"],
    [leftOut?.callbacks ?? 0, "tick or microtask", "ticks and microtasks"],
    [leftOut?.writes ?? 0, "piece of output", "pieces of output"],
    [leftOut?.others ?? 0, "message or cleared callback", "messages and cleared callbacks"],
  ];
  return parts
    .filter(([count]) => count > 0)
    .map((part) => counted(...part))
    .join(", ");
}
