// Whether a script has taken notice of how its workers ended.
import { native } from "../native.ts";
import type { Ending } from "./endpoint.ts";

declare module "../native.ts" {
  interface Native {
    /** Without arguments, there is none any more. */
    noteUnheard(reason?: string, line?: string): void;
  }
}

export type Outcome = Omit<Ending, "complaint" | "isAccident">;
type Accident = [reason: string, line: string];

/** The accidents that the script has taken no notice of. The first of them becomes the tab's reason. */
let unheard: Set<Accident> | undefined;

function reportUnheard(): void {
  const [first = []] = unheard ?? [];
  native.noteUnheard(...first);
}

export function noteAccident(accident: Accident): void {
  unheard ??= new Set();
  if (unheard.add(accident).size === 1) reportUnheard();
}

export function firstLineOf(complaint: string): string {
  return (complaint.split("\n", 1)[0] as string).replace("bulkhead: ", "");
}

/** One worker's `closed`. */
export class Watch {
  readonly #closed = Promise.withResolvers<Outcome>();
  #isRead = false;
  #accident: Accident | undefined;

  /** `isHeard` if the script learns of it in another way. Returns whether the script has asked for `closed`. */
  onEnd({ complaint, isAccident, ...outcome }: Ending, isHeard: boolean): boolean {
    this.#closed.resolve(outcome);
    if (isAccident && complaint !== "" && !this.#isRead && !isHeard) {
      this.#accident = [outcome.reason, firstLineOf(complaint)];
      noteAccident(this.#accident);
    }
    return this.#isRead;
  }

  get closed(): Promise<Outcome> {
    this.#isRead = true;
    if (this.#accident && unheard?.delete(this.#accident)) reportUnheard();
    return this.#closed.promise;
  }
}
