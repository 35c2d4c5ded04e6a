// Node.js keeps V8's own SharedArrayBuffer and Atomics for its modules, and those do not reach another process.
import { native } from "../../native.ts";
import { binding, type Internal, internal, process, whileReplaced } from "../internals.ts";

const compiled = new Map<string, Internal>();
let primordials: object | undefined;

function require(id: string): unknown {
  const exports = internal(id);
  return id === "internal/util"
    ? { __proto__: exports, constructSharedArrayBuffer: native.createSharedBuffer }
    : exports;
}

function withOurAtomics(): object {
  const original = whileReplaced(
    process,
    "emitWarning",
    () => () => {},
    () => internal("internal/test/binding"),
  ).primordials;
  const { wait, waitAsync, notify } = ourAtomics;
  return Object.create(original, {
    AtomicsWait: { value: wait },
    AtomicsWaitAsync: { value: waitAsync },
    AtomicsNotify: { value: notify },
  });
}

let ourAtomics: typeof Atomics;

export function noteAtomics(): void {
  ourAtomics = Object.create(null, Object.getOwnPropertyDescriptors(Atomics));
}

/** Runs one of Node.js's modules with ours, also if it has run before. */
export function loadWithSharedMemory(module: Internal): void {
  if (!compiled.has(module.id)) compiled.set(module.id, binding("builtins").compileFunction(module.id));
  primordials ??= withOurAtomics();
  module.loaded = true;
  compiled.get(module.id)(module.exports, require, module, process, binding, primordials);
}
