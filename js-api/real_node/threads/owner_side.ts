// The native half of Node.js's Worker, which here is a sealed process.
import { Format, fieldsOfNarrowing } from "../../../ipc/context/supervisor.capnp.ts";
import { Stream } from "../../../ipc/context/vitals.capnp.ts";
import { Watch } from "../../messaging/accidents.ts";
import type { Ending } from "../../messaging/endpoint.ts";
import { toLimits } from "../../messaging/worker_limits.ts";
import { native } from "../../native.ts";
import { MessageKind } from "../../natives.capnp.ts";
import { toNarrowing } from "../../permissions/permissions.ts";
import { binding, errors, errorWithCode, type Internal, internal, process } from "../internals.ts";
import { refusal } from "../refusals.ts";
import { Control, EXIT, type Settings, thread } from "./control.ts";
import { invalidOptions, wordsOf } from "./options.ts";
import { post } from "./ports.ts";
import { QUESTION, QUESTIONS, Questions } from "./questions.ts";
import { announce, retire } from "./resources.ts";

const { kMaxOldGenerationSizeMb, kMaxYoungGenerationSizeMb, kStackSizeMb, kCodeRangeSizeMb } = binding("worker");
const { fileURLToPath } = internal("internal/url");
const { add } = Atomics;

/** Of the Worker that is being made. Node.js passes only some of its options on. */
let making: { options: Internal; handle?: WorkerHandle } = { options: {} };

/** The error that a worker's end is reported with. Node.js makes it by this name. */
errors.codes.ERR_WORKER_STOPPED = class {
  constructor(error: Error) {
    // biome-ignore lint/correctness/noConstructorReturn: it stands for the error.
    return error;
  }
};

/** `resourceLimits` bound its memory and stack, unless `limits` does. */
function limitsOf({ limits }: Internal, sizes: Float64Array): number[] | undefined {
  const old = sizes[kMaxOldGenerationSizeMb] as number;
  const stack = sizes[kStackSizeMb] as number;
  if (old < 0 && stack <= 0) return toLimits(limits);
  const memoryMb = old < 0 ? undefined : old + Math.max(sizes[kMaxYoungGenerationSizeMb] as number, 0);
  return toLimits({ memoryMb, stackMb: stack > 0 ? stack : undefined, ...limits });
}

class OwnersControl extends Control {
  readonly questions = new Questions(this);

  constructor(
    readonly settings: Settings,
    onClose: (ending: Ending) => void,
    readonly onExitCode: (code: number) => void,
  ) {
    super(onClose);
  }

  override on(type: "message", listener: (message: Internal) => void): void {
    super.on(type, (message) => {
      if (message?.type === EXIT) this.onExitCode(message.code | 0);
      else if (message?.type === QUESTION) this.questions.settle(message);
      else listener(message);
    });
  }

  override postMessage(message: Internal, transfer?: unknown): void {
    if (message.type === "loadScript") {
      post(this.port, MessageKind.Script, { ...message, cwdCounter: undefined, settings: this.settings }, transfer);
    } else if (message.type !== "stdioWantsMoreData" || this.settings.piped[message.stream]) {
      super.postMessage(message, transfer);
    }
  }
}

export class WorkerHandle {
  readonly threadId: number;
  readonly threadName: string;
  readonly messagePort: OwnersControl;
  readonly invalidExecArgv: string[] | undefined;
  readonly invalidNodeOptions: string[] | undefined;
  readonly watch = new Watch();
  /** Null for the one that runs the hooks of `module.register`. */
  worker: Internal = null;
  onexit: ((code: number, errorCode?: string, detail?: unknown) => void) | null = null;
  readonly #sizes: Float64Array;
  #exitCode = 0;
  #isTerminated = false;
  /** Undefined once it has ended. */
  #hasRef: boolean | undefined;
  #asyncId = 0;

  constructor(
    url: object | string | null,
    env: Internal,
    execArgv: string[] | undefined,
    sizes: Float64Array,
    _tracksFiles: boolean,
    isInternal: boolean,
    name: string,
  ) {
    const { options } = making;
    const limits = limitsOf(options, sizes);
    const narrowing = toNarrowing(options.permissions);
    const hasOwnVariables = narrowing?.[fieldsOfNarrowing.indexOf("env")] !== undefined;
    thread.ids ??= new Int32Array(native.createSharedBuffer(4));
    this.threadId = add(thread.ids, 0, 1) + 1;
    this.threadName = name;
    this.#sizes = sizes.slice();
    const words = execArgv?.map(String) ?? process.execArgv;
    const wordsOfVariable = wordsOf(options.env ? env?.NODE_OPTIONS : undefined);
    const settings: Settings = {
      threadId: this.threadId,
      threadIds: thread.ids,
      name,
      cwd: process.cwd(),
      env: env ?? (hasOwnVariables ? undefined : { ...process.env }),
      execArgv: words,
      options: [...wordsOfVariable, ...words],
      resourceLimits: this.#limitsByName(),
      piped: { stdout: Boolean(options.stdout), stderr: Boolean(options.stderr) },
    };
    this.messagePort = new OwnersControl(
      settings,
      (ending) => {
        this.messagePort.questions.abandon();
        this.#onEnd(ending);
        this.#hasRef = undefined;
        retire(this.#asyncId);
      },
      (code) => {
        this.#exitCode = code;
      },
    );
    this.invalidExecArgv = execArgv && invalidOptions(words);
    // Variables that it only inherits are not its fault.
    if (env?.NODE_OPTIONS !== process.env.NODE_OPTIONS) this.invalidNodeOptions = invalidOptions(wordsOfVariable);
    if (this.invalidExecArgv || this.invalidNodeOptions) return;
    const path = url === null || isInternal ? "" : fileURLToPath(url);
    // Its process starts while Node.js makes the rest.
    native.spawnWorker(
      this.messagePort.port,
      path,
      `${url ?? ""}`,
      options.name ? name : "",
      Format.Detect,
      limits,
      narrowing,
    );
    making.handle = this;
    this.ref();
    this.#asyncId = announce("WORKER", this);
  }

  #limitsByName(): object {
    const [maxYoungGenerationSizeMb, maxOldGenerationSizeMb, codeRangeSizeMb, stackSizeMb] = [
      kMaxYoungGenerationSizeMb,
      kMaxOldGenerationSizeMb,
      kCodeRangeSizeMb,
      kStackSizeMb,
    ].map((place) => this.#sizes[place]);
    return { maxYoungGenerationSizeMb, maxOldGenerationSizeMb, codeRangeSizeMb, stackSizeMb };
  }

  #onEnd(ending: Ending): void {
    const { reason, complaint } = ending;
    const isHeard = this.worker?.listenerCount("error") > 0;
    const isNoticed = this.watch.onEnd(ending, isHeard || this.#isTerminated);
    const code = reason === "completed" ? 0 : this.#exitCode || 1;
    if (complaint === "" || this.#isTerminated || (reason === "error" && this.#exitCode !== 0))
      return void this.onexit?.(code);
    if (!isHeard && reason !== "error" && (isNoticed || ending.isAccident)) {
      native.print(Stream.Err, `${complaint}\n`);
      return void this.onexit?.(code);
    }
    if (reason === "memory") return void this.onexit?.(code, "ERR_WORKER_OUT_OF_MEMORY", "JS heap out of memory");
    const error = errorWithCode(
      reason === "error" ? "ERR_WORKER_INIT_FAILED" : "ERR_WORKER_STOPPED",
      complaint.replace("bulkhead: ", ""),
    );
    return void this.onexit?.(code, "ERR_WORKER_STOPPED", Object.assign(error, { reason }));
  }

  startThread(): void {}

  stopThread(): void {
    this.#isTerminated = true;
    native.terminateWorker(this.messagePort.port);
  }

  ref(): void {
    this.#hasRef = true;
    this.messagePort.hold(this, true);
  }

  unref(): void {
    this.#hasRef = false;
    this.messagePort.hold(this, false);
  }

  hasRef(): boolean | undefined {
    return this.#hasRef;
  }

  getResourceLimits(): Float64Array {
    return this.#sizes;
  }

  loopStartTime(): number {
    return -1;
  }
}

for (const name of QUESTIONS) {
  Object.assign(WorkerHandle.prototype, {
    [name](this: WorkerHandle, ...args: unknown[]) {
      return this.messagePort.questions.ask(name, args);
    },
  });
}

Object.assign(WorkerHandle.prototype, {
  takeHeapSnapshot: refusal("worker.getHeapSnapshot()", "it is another process; call v8.writeHeapSnapshot() there"),
  startCpuProfile: refusal("worker.startCpuProfile()", "it needs a thread; `bulkhead run --inspect` can profile"),
});

/** Adds `limits`, `permissions` and `closed`. */
export function extendWorker(exports: Internal): void {
  const handles = new WeakMap<object, WorkerHandle>();
  const { Worker } = exports;
  exports.Worker = new Proxy(Worker, {
    construct(_target, args, newTarget): object {
      const outer = making;
      const own: typeof making = { options: args[1] ?? {} };
      making = own;
      try {
        const worker = Reflect.construct(Worker, args, newTarget === exports.Worker ? Worker : newTarget) as object;
        handles.set(worker, Object.assign(own.handle as WorkerHandle, { worker }));
        return worker;
      } catch (error) {
        if (own.handle) Object.assign(own.handle, { onexit: null }).stopThread();
        throw error;
      } finally {
        making = outer;
      }
    },
  });
  Object.defineProperties(Worker.prototype, {
    constructor: { value: exports.Worker },
    closed: {
      get() {
        return handles.get(this)?.watch.closed;
      },
      configurable: true,
    },
  });
}
