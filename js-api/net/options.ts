import { invalidArgType, nodeError } from "../node/node.bundle.ts";

export function toPort(port: unknown): number {
  if (typeof port !== "number" && typeof port !== "string") {
    throw invalidArgType("options.port", "one of type number or string", port);
  }
  const number = `${port}`.trim() === "" ? Number.NaN : Number(port);
  if (number === (number & 0xffff)) return number;
  throw nodeError(RangeError, "ERR_SOCKET_BAD_PORT", `The port must be a whole number from 0 to 65535, not ${port}`);
}

/** `connect` and `listen` take options, a path, or a port and a host, and then a callback. */
export function toOptions<Options>(args: unknown[]): [Options, callback: (() => void) | undefined] {
  const [first, second] = args;
  const last = args.at(-1);
  const callback = typeof last === "function" ? (last as () => void) : undefined;
  if (typeof first === "object" && first !== null) return [first as Options, callback];
  if (typeof first === "string" && Number.isNaN(Number(first))) return [{ path: first } as Options, callback];
  const host = typeof second === "string" ? second : undefined;
  const backlog = args.slice(1).find((argument) => typeof argument === "number");
  return [{ port: first === callback ? undefined : first, host, backlog } as Options, callback];
}

export function noUnixSockets(path: string): Error {
  return nodeError(Error, "ENOTSUP", `Cannot use ${path}: Bulkhead has TCP sockets only, and no Unix domain ones`);
}
