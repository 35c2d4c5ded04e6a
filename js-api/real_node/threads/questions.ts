// What a Worker object may ask of its process, which answers when its loop next turns.
import { errors, type Internal, internal, process } from "../internals.ts";
import type { Control } from "./control.ts";

export const QUESTION = "question";

let heapProfile: Internal;

const ANSWERS = {
  cpuUsage: () => process.cpuUsage(),
  getHeapStatistics() {
    const statistics = internal("v8").getHeapStatistics();
    return { ...statistics, does_zap_garbage: Boolean(statistics.does_zap_garbage) };
  },
  startHeapProfile(sampleInterval: number, stackDepth: number) {
    heapProfile = internal("v8").startHeapProfile({ sampleInterval, stackDepth });
  },
  stopHeapProfile: () => heapProfile.stop(),
};

export type Question = keyof typeof ANSWERS;
export const QUESTIONS = Object.keys(ANSWERS) as Question[];

/** In the worker. */
export function answer(control: Control, { name, args }: { name: Question; args: [number, number] }): void {
  try {
    control.postMessage({ type: QUESTION, value: ANSWERS[name](...args) });
  } catch (error) {
    control.postMessage({ type: QUESTION, error, code: (error as Internal).code });
  }
}

/** In its owner. Answers come in the order of the questions. */
export class Questions {
  readonly #open: { name: Question; ondone?: (...outcome: unknown[]) => void }[] = [];

  constructor(readonly control: Control) {}

  /** Node.js sets `ondone` on what this returns. */
  ask(name: Question, args: unknown[]): object {
    const question = { name };
    this.#open.push(question);
    this.control.hold(this, true);
    this.control.postMessage({ type: QUESTION, name, args });
    return question;
  }

  settle({ value, error, code }: Internal): void {
    const question = this.#open.shift();
    this.control.hold(this, this.#open.length > 0);
    const failure = error ? Object.assign(error, { code }) : null;
    if (question?.name === "getHeapStatistics") question.ondone?.(failure ? Promise.reject(failure) : value);
    else question?.ondone?.(failure, value);
  }

  abandon(): void {
    while (this.#open.length > 0) {
      this.settle({ error: new errors.codes.ERR_WORKER_NOT_RUNNING(), code: "ERR_WORKER_NOT_RUNNING" });
    }
  }
}
