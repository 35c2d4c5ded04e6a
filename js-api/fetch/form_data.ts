// https://xhr.spec.whatwg.org/#interface-formdata
import { File, isBlob, isFile } from "../blob/blob.bundle.ts";
import { defineInspection, defineInterface, PlatformObject, requireArguments, toUsvString } from "../webidl.ts";
import { definePairIterable, type Pair, type PairIterable } from "./iterable.ts";

export type Entry = Pair<string | File>;

/** Undefined for anything but a FormData. */
export let entriesOf: (value: object) => Entry[] | undefined;

/** https://html.spec.whatwg.org/multipage/form-control-infrastructure.html#create-an-entry */
function createEntry(name: unknown, value: unknown, fileName: unknown, argumentCount: number): Entry {
  const key = toUsvString(name);
  if (!isBlob(value)) {
    if (argumentCount > 2) throw new TypeError("A file name can only be given with a Blob");
    return [key, toUsvString(value)];
  }
  if (!isFile(value)) return [key, new File([value], fileName === undefined ? "blob" : fileName, { type: value.type })];
  if (fileName === undefined) return [key, value];
  return [key, new File([value], fileName, { type: value.type, lastModified: value.lastModified })];
}

export class FormData extends (PlatformObject as new () => PairIterable<string | File>) {
  #entries: Entry[] = [];

  constructor(form: unknown = undefined) {
    if (form !== undefined) throw new TypeError("FormData takes no argument, since there are no forms here");
    super();
  }

  append(name: unknown, value: unknown, fileName: unknown = undefined): void {
    requireArguments(arguments.length, 2, "append");
    this.#entries.push(createEntry(name, value, fileName, arguments.length));
  }

  delete(name: unknown): void {
    requireArguments(arguments.length, 1, "delete");
    const key = toUsvString(name);
    this.#entries = this.#entries.filter((entry) => entry[0] !== key);
  }

  get(name: unknown): string | File | null {
    requireArguments(arguments.length, 1, "get");
    const key = toUsvString(name);
    return this.#entries.find((entry) => entry[0] === key)?.[1] ?? null;
  }

  getAll(name: unknown): (string | File)[] {
    requireArguments(arguments.length, 1, "getAll");
    const key = toUsvString(name);
    return this.#entries.filter((entry) => entry[0] === key).map((entry) => entry[1]);
  }

  has(name: unknown): boolean {
    requireArguments(arguments.length, 1, "has");
    const key = toUsvString(name);
    return this.#entries.some((entry) => entry[0] === key);
  }

  set(name: unknown, value: unknown, fileName: unknown = undefined): void {
    requireArguments(arguments.length, 2, "set");
    const entry = createEntry(name, value, fileName, arguments.length);
    const first = this.#entries.findIndex((other) => other[0] === entry[0]);
    if (first < 0) this.#entries.push(entry);
    else this.#entries = this.#entries.with(first, entry).filter((other) => other === entry || other[0] !== entry[0]);
  }

  static {
    entriesOf = (value) => (#entries in value ? value.#entries : undefined);
    defineInterface({ FormData });
    definePairIterable(FormData, (form) => form.#entries);
    defineInspection(FormData, (form: FormData) => {
      const groups = [...Map.groupBy(form.#entries, (entry) => entry[0]).keys()].map((name) => {
        const values = form.getAll(name);
        return [name, values.length > 1 ? values : values[0]];
      });
      return Object.fromEntries(groups);
    });
  }
}
