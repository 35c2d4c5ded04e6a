import { FileAction, type Handle, native } from "./native.ts";
import { type Begin, perform, performSync } from "./operations.ts";
import { aString, someBytes, toBytes } from "./options.ts";

const toNames = (list: Buffer) => list.toString().split("\0").slice(0, -1);

/** A sandbox's private folder. These do not wait for calls. A failure is a SandboxError with a `code`, such as "ENOENT". */
export class SandboxFiles {
  readonly #handle: Handle<"sandbox">;

  /** @internal */
  constructor(handle: Handle<"sandbox">) {
    this.#handle = handle;
  }

  async read(name: string): Promise<Buffer> {
    return perform(this.#begin(FileAction.read, name));
  }

  readSync(name: string): Buffer {
    return performSync(this.#begin(FileAction.read, name));
  }

  /** Makes the folders on the way to it. */
  async write(name: string, contents: string | Uint8Array): Promise<void> {
    await perform(this.#begin(FileAction.write, name, contents));
  }

  writeSync(name: string, contents: string | Uint8Array): void {
    performSync(this.#begin(FileAction.write, name, contents));
  }

  /** The names of all the files below a folder. */
  async list(folder = "."): Promise<string[]> {
    return toNames(await perform(this.#begin(FileAction.list, folder)));
  }

  listSync(folder = "."): string[] {
    return toNames(performSync(this.#begin(FileAction.list, folder)));
  }

  /** A file, or a folder with all that is in it. */
  async remove(name: string): Promise<void> {
    await perform(this.#begin(FileAction.remove, name));
  }

  removeSync(name: string): void {
    performSync(this.#begin(FileAction.remove, name));
  }

  #begin(action: number, name: string, contents?: string | Uint8Array): Begin<Buffer> {
    aString(name, "the file's name");
    if (action === FileAction.write) someBytes(contents, "the file's contents");
    return (done) => native.file(this.#handle, action, name, toBytes(contents ?? ""), done);
  }
}
