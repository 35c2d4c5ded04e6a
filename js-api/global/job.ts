import type { Format } from "../../ipc/context/supervisor.capnp.ts";
import type { Code } from "../native.ts";

/** Of `--allow-terminal`. A stream that does not go to the terminal has no columns. */
type Terminal = [columnsOut: number, columnsErr: number, rows: number];

/** In the order in which job.cc lists them. */
export type JobFields = [
  code: Code | undefined,
  path: string,
  url: string,
  name: string,
  format: Format,
  isWorker: boolean,
  cwd: string,
  args: string[],
  cores: number,
  colorOut: boolean,
  colorErr: boolean,
  terminal?: Terminal,
];

/** What this context was started for. Filled in before any script runs. */
export const job = {
  /** Of the context's own script. The path is empty unless that is a file. */
  url: "",
  path: "",
  name: "",
  isWorker: false,
  cwd: "",
  args: [] as string[],
  cores: 1,
  colorOut: false,
  colorErr: false,
  terminal: undefined as Terminal | undefined,
};
