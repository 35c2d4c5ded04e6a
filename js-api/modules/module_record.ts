import type { ModuleId } from "../native.ts";

/** An ES module, or what stands for another kind of file in a graph of them. */
export interface Module {
  id: ModuleId;
  readonly url: string;
  /** Unset until all that it names has been loaded. */
  imports?: Module[];
  linked?: boolean;
  readonly isJson?: boolean;
  /** More for its `import.meta`. */
  readonly meta?: object;
  /** Of a built-in module: sets the exports that an importer with this text may use, or else all. */
  readonly expose?: (importerText?: string) => void;
  /** Of a CommonJS module: gives it an export that its text did not show. False if it has none such. */
  readonly addExport?: (name: string) => boolean;
  /** Of a CommonJS module, until it is called: runs it, and gives it all the exports that it then has. */
  complete?: () => void;
  /** Set until the text of a long CommonJS module has been scanned for exports. It may change `id`. */
  addScanned?: (() => void) | undefined;
}
