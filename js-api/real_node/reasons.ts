// Why the supervisor has refused something. Native code adds that to its errors itself: see libuv/seam.h.
import { native } from "../native.ts";
import { binding, errors, type Internal } from "./internals.ts";

declare module "../native.ts" {
  interface Native {
    /** For one of libuv's codes, right after the call that has given it. */
    reasonFor(status: unknown): string | undefined;
  }
}

// libuv has no name for it. `fs.writeSync` makes its error from this entry alone.
const OVER_QUOTA = -binding("constants").os.errno.EDQUOT;
const describeQuota = () => withReason("disk quota exceeded", OVER_QUOTA);
errors.uvErrmapGet(0);
binding("uv").errmap.set(OVER_QUOTA, Object.defineProperty(["EDQUOT", ""], 1, { get: describeQuota }));

export const describeStatus = (status: number): string =>
  withReason(errors.uvErrmapGet(status)?.[1] ?? "unknown error", status);

function withReason(plain: string, status: number): string {
  const reason = native.reasonFor(status);
  return reason ? `${plain} (${reason})` : plain;
}

/** `explain` may change each new error of that class. It must come before the modules that make them are loaded. */
function explainErrors(name: string, explain: (error: Internal, first: Internal) => string | undefined): void {
  errors[name] = new Proxy(errors[name], {
    construct(original, args) {
      const error = new original(...args);
      const reason = explain(error, args[0]);
      if (reason === undefined) return error;
      const message = error.message === "" ? reason : `${error.message} (${reason})`;
      return Object.assign(error, { message, stack: error.stack.replace(/.*/, () => `${error.name}: ${message}`) });
    },
  });
}

for (const name of ["DNSException", "ErrnoException", "ExceptionWithHostPort", "UVExceptionWithHostPort"]) {
  explainErrors(name, (_error, status) => native.reasonFor(status));
}
// For a name with several addresses, whose error would have no message.
explainErrors("NodeAggregateError", (error, [first]) => (error.code === "EACCES" ? first.message : undefined));
