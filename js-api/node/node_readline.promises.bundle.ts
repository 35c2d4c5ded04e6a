// https://nodejs.org/api/readline.html#promises-api
import { Interface as WithCallbacks } from "./node_readline.bundle.ts";

export class Interface extends WithCallbacks {
  override question(query: string): Promise<string> {
    return new Promise((resolve) => super.question(query, resolve));
  }
}

export const createInterface = (...args: ConstructorParameters<typeof Interface>): Interface => new Interface(...args);
