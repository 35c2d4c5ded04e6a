// What `--allow-terminal` adds to a standard stream, as https://nodejs.org/api/tty.html#class-ttywritestream has it.

import { Stream } from "../../ipc/context/vitals.capnp.ts";
import { job } from "../global/job.ts";

type Done = (() => void) | undefined;

const CSI = "\x1b[";

const move = (by: number, back: string, forth: string): string =>
  by === 0 ? "" : `${CSI}${Math.abs(by)}${by < 0 ? back : forth}`;

/** Zero unless the script has been given the terminal that this stream goes to. */
export const columnsOf = (stream: Stream): number => job.terminal?.[stream === Stream.Out ? 0 : 1] ?? 0;

export function makeTerminal(target: { write(text: string, done: Done): boolean }, stream: Stream): void {
  const columns = columnsOf(stream);
  if (columns === 0) return;
  const rows = job.terminal?.[2];
  Object.assign(target, {
    columns,
    rows,
    getWindowSize: () => [columns, rows],
    clearLine: (side: number, done: Done) => target.write(`${CSI}${side < 0 ? 1 : side > 0 ? 0 : 2}K`, done),
    clearScreenDown: (done: Done) => target.write(`${CSI}0J`, done),
    cursorTo: (x: number, y: number | Done, done: Done) =>
      typeof y === "number"
        ? target.write(`${CSI}${y + 1};${x + 1}H`, done)
        : target.write(`${CSI}${x + 1}G`, y ?? done),
    moveCursor: (dx = 0, dy = 0, done: Done = undefined) => target.write(move(dx, "D", "C") + move(dy, "A", "B"), done),
  });
}
