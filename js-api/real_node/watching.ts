// `fs.watch`. No kernel tells a sandbox of changes, so it looks for them. Node.js builds a recursive watch on this one.
import { binding, type Internal, internal } from "./internals.ts";

const { lstatSync, readdirSync, statSync } = internal("fs");
const { basename } = internal("path");
const { Buffer } = internal("buffer");
const { setTimeout, clearTimeout } = internal("timers");
const { now } = Date;

const SHORTEST_PAUSE_MS = 100;
/** So that a large folder takes a twentieth of the time at most. */
const PAUSE_FOR_EACH_MS = 20;
const OPTIONS = { bigint: true, throwIfNoEntry: false };

/** By name, with a character for each byte. */
type View = Map<string, { identity: string; state: string }>;

function look(path: Uint8Array): View {
  const view: View = new Map();
  const note = (name: string, status: Internal) => {
    if (!status) return;
    const state = status.isDirectory() ? `${status.mode}` : `${status.size} ${status.mtimeNs} ${status.ctimeNs}`;
    view.set(name, { identity: `${status.ino} ${status.birthtimeNs}`, state });
  };
  const text = Buffer.from(path).toString("latin1");
  const own = statSync(path, { bigint: true });
  if (!own.isDirectory()) note(basename(text), own);
  else {
    for (const name of readdirSync(path, "latin1"))
      note(name, lstatSync(Buffer.from(`${text}/${name}`, "latin1"), OPTIONS));
  }
  return view;
}

function* changes(before: View, after: View): Generator<[type: string, name: string]> {
  for (const name of before.keys()) if (!after.has(name)) yield ["rename", name];
  for (const [name, { identity, state }] of after) {
    const old = before.get(name);
    if (old?.identity !== identity) yield ["rename", name];
    // A new file that is not empty has also been written.
    if (old ? old.state !== state : /^[1-9]\d* /.test(state)) yield ["change", name];
  }
}

binding("fs_event_wrap").FSEvent.prototype.start = function (
  this: Internal,
  given: string | Uint8Array,
  isPersistent: boolean,
  _isRecursive: boolean,
  encoding: string | undefined,
): number {
  const path = typeof given === "string" ? Buffer.from(internal("path").resolve(given)) : given;
  let view: View;
  try {
    view = look(path);
  } catch (error) {
    if ((error as Internal).code === "EACCES") throw error;
    return (error as Internal).errno;
  }
  let isOpen = true;
  let timer: Internal;

  const wait = (milliseconds: number, holds: boolean) => {
    timer = setTimeout(lookAgain, milliseconds);
    if (!holds) timer.unref();
  };
  const lookAgain = () => {
    const [before, began] = [view, now()];
    try {
      view = look(path);
    } catch (error) {
      const { code, errno } = error as Internal;
      if (code !== "ENOENT" && code !== "ENOTDIR") return void this.onchange(errno, "", given);
      view = new Map();
    }
    wait(Math.max(SHORTEST_PAUSE_MS, (now() - began) * PAUSE_FOR_EACH_MS), timer.hasRef());
    for (const [type, name] of changes(before, view)) {
      const bytes = Buffer.from(name, "latin1");
      if (isOpen) this.onchange(0, type, encoding === "buffer" ? bytes : bytes.toString(encoding ?? "utf8"));
    }
  };

  wait(SHORTEST_PAUSE_MS, isPersistent);
  Object.defineProperties(this, {
    initialized: { get: () => isOpen },
    ref: { value: () => timer.ref() },
    unref: { value: () => timer.unref() },
    close: {
      value() {
        isOpen = false;
        clearTimeout(timer);
      },
    },
  });
  return 0;
};
