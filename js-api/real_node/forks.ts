// What Node.js keeps from its start, or in a cache, and no two forks may share. OpenSSL looks after itself: it seeds
// its generators again when the process's id has changed.
import { forgetSeed } from "../random/random.ts";
import { forgetFailures } from "./code.ts";
import { aroundLoading, binding, internal, isLoaded, process, whileReplaced } from "./internals.ts";
import { forgetRoots } from "./network.ts";
import { forgetAbsentPackages } from "./packages.ts";

const { milestones, constants } = binding("performance");
const { initializeDebugEnv } = internal("internal/util/debuglog");
const { now } = Date;

/** The bytes from which a WebSocket takes its masks. */
let masks: Uint8Array | undefined;

aroundLoading("internal/deps/undici/undici", (load) => {
  const remember =
    (fill: (...args: unknown[]) => unknown) =>
    (buffer: Uint8Array, ...rest: unknown[]) => {
      masks = buffer;
      return fill(buffer, ...rest);
    };
  whileReplaced(internal("crypto"), "randomFillSync", remember, load);
});

export function takeJob(pid: number, startedAt: number): void {
  Object.defineProperty(process, "pid", { value: pid });
  forgetSeed();
  forgetRoots();
  forgetAbsentPackages();
  forgetFailures();
  if (masks) internal("crypto").randomFillSync(masks);
  for (const name of ["TIME_ORIGIN", "NODE_START", "V8_START", "ENVIRONMENT", "BOOTSTRAP_COMPLETE", "LOOP_START"]) {
    milestones[constants[`NODE_PERFORMANCE_MILESTONE_${name}`]] = startedAt;
  }
  milestones[constants.NODE_PERFORMANCE_MILESTONE_TIME_ORIGIN_TIMESTAMP] = now() * 1000;
  if (process.env.NODE_DEBUG !== undefined) initializeDebugEnv(process.env.NODE_DEBUG);
}

/** Leaves the cache behind `draw` empty. Its size shows in how often it is filled. */
function useUp(draw: () => unknown): void {
  let fills = 0;
  const count = (run: () => unknown) =>
    function (this: unknown) {
      fills++;
      return run.call(this);
    };
  whileReplaced(binding("crypto").RandomBytesJob.prototype, "run", count, () => {
    while (fills < 1) draw();
    let size = 0;
    for (; fills < 2; size++) draw();
    while (--size > 0) draw();
  });
}

export function prepareToFork(): void {
  if (!isLoaded("internal/crypto/random")) return;
  const { randomInt, randomUUID } = internal("internal/crypto/random");
  useUp(() => randomInt(1));
  useUp(randomUUID);
}
