// `console.table`, drawn as Node.js draws it.
import { native } from "../native.ts";
import { isObject } from "../webidl.ts";
import { inspect, stripVTControlCharacters } from "./inspect.ts";

function show(value: unknown, colors: boolean): string {
  const depth = isObject(value) && !Array.isArray(value) && Object.keys(value).length > 2 ? -1 : 0;
  return inspect(value, { depth, maxArrayLength: 3, breakLength: Number.POSITIVE_INFINITY, colors });
}

function widthOf(text: string): number {
  const visible = stripVTControlCharacters(text).replace(/\p{Mark}|\p{Default_Ignorable_Code_Point}/gu, "");
  const wide = /\p{Emoji_Presentation}|\p{sc=Han}|\p{sc=Hiragana}|\p{sc=Katakana}|\p{sc=Hangul}/gu;
  return [...visible].length + (visible.match(wide)?.length ?? 0);
}

/** Each column starts with its heading, and may have holes. */
function draw(columns: string[][]): string {
  const widths = columns.map((cells) => cells.reduce((most, cell) => Math.max(most, widthOf(cell)), 0));
  const rule = (left: string, middle: string, right: string) =>
    left + widths.map((width) => "─".repeat(width + 2)).join(middle) + right;
  const rows = (columns[0] ?? []).map((_, row) => {
    const cells = columns.map(
      (cells, i) => (cells[row] ?? "") + " ".repeat((widths[i] ?? 0) - widthOf(cells[row] ?? "")),
    );
    return `│ ${cells.join(" │ ")} │`;
  });
  return [rule("┌", "┬", "┐"), rows[0], rule("├", "┼", "┤"), ...rows.slice(1), rule("└", "┴", "┘")].join("\n");
}

export function formatTable(data: object, only: string[] | undefined, colors: boolean): string {
  if (native.isMap(data) || native.isSet(data)) {
    const column = (heading: string, values: unknown[]) => [heading, ...values.map((value) => show(value, colors))];
    const keys = native.isMap(data) ? [column("Key", [...data.keys()])] : [];
    const values = [...data.values()];
    return draw([column("(iteration index)", [...values.keys()]), ...keys, column("Values", values)]);
  }
  const rows = Object.entries(data);
  const columns: Record<string, string[]> = Object.create(null);
  const values = ["Values"];
  for (const [row, [, item]] of rows.entries()) {
    if (!isObject(item) && !only) values[row + 1] = show(item, colors);
    for (const key of only ?? (isObject(item) ? Object.keys(item) : [])) {
      columns[key] ??= [key];
      if (isObject(item) && Object.hasOwn(item, key)) columns[key][row + 1] = show(item[key as never], colors);
    }
  }
  const index = ["(index)", ...rows.map(([key]) => key)];
  return draw([index, ...Object.values(columns), ...(values.length > 1 ? [values] : [])]);
}
