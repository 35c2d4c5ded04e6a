// A sandbox's workers share its modules and its `fetch`. They have no channel to the host, so they ask the sandbox on a
// BroadcastChannel, and it asks the host as it would for itself, within its own bounds.
import { FrameKind } from "../../ipc/embedding/frame.capnp.ts";
import type { HostFetch, HostRequest, HostResponse } from "../embedding/embedding.ts";
import { readableOf } from "./borrowed.ts";
import { isByteStream, readWhole } from "./fetching.ts";
import { callAsync } from "./host_calls.ts";
import { type Broadcast, platform } from "./platform.ts";
import { suppliedTextOf } from "./supplied_modules.ts";

type Question = { module: string; memory: SharedArrayBuffer } | { request: HostRequest; line: string };
type Outcome = { value?: unknown; error?: [name: string, message: string] };
type Order = "pull" | "cancel";

const CHANNEL = "bulkhead:host";
/** A module's answer follows its size, in memory that the worker waits on. */
const SIZE_BYTES = 4;
const USUAL_MODULE_BYTES = 64 * 1024;

const { random } = Math;
const { parse, stringify } = JSON;
const { notify, store, wait } = Atomics;

async function outcomeOf(work: () => unknown): Promise<Outcome> {
  try {
    return { value: await work() };
  } catch (error) {
    return { error: [`${(error as Error).name}`, `${(error as Error).message}`] };
  }
}

function unpack({ value, error }: Outcome): unknown {
  if (!error) return value;
  const [name, message] = error;
  throw name === "TypeError" ? new TypeError(message) : Object.assign(new Error(message), { name });
}

// In the sandbox

let questions: Broadcast | undefined;

async function serveModule(name: string, memory: SharedArrayBuffer): Promise<void> {
  const outcome = await outcomeOf(() => suppliedTextOf(name) ?? callAsync(FrameKind.ModuleCall, name, [])[0]);
  const bytes = platform.encodeUtf8(stringify(outcome));
  if (SIZE_BYTES + bytes.length <= memory.byteLength) new Uint8Array(memory, SIZE_BYTES).set(bytes);
  const size = new Int32Array(memory, 0, 1);
  store(size, 0, bytes.length);
  notify(size, 0);
}

async function serveFetch(fetch: HostFetch, request: HostRequest, name: string): Promise<void> {
  const line = platform.openBroadcast(name);
  const [response, abandon] = fetch(request);
  let reader: { read(): Promise<{ done: boolean }>; cancel(): Promise<void> } | undefined;
  let isOpen = true;
  const close = () => {
    isOpen = false;
    line.close();
  };
  const answer = (outcome: Outcome, isLast: boolean) => {
    if (isOpen) line.postMessage(outcome);
    if (isLast || outcome.error) close();
  };
  line.onmessage = async ({ data }: { data: Order }) => {
    if (data === "pull") {
      const outcome = await outcomeOf(() => reader?.read());
      return answer(outcome, (outcome.value as { done: boolean } | undefined)?.done ?? true);
    }
    abandon();
    reader?.cancel().catch(() => {});
    close();
  };
  const head = await outcomeOf(async () => {
    const [status, statusText, headers, body] = await response;
    if (isByteStream(body)) reader = body.getReader();
    return [status, statusText, headers, reader ? true : body];
  });
  answer(head, !reader);
}

export function serveWorkers(hasModules: boolean, fetch: HostFetch | undefined): void {
  if (!hasModules && !fetch) return;
  questions = platform.openBroadcast(CHANNEL);
  questions.onmessage = ({ data }: { data: Question }) => {
    if ("module" in data && hasModules) void serveModule(data.module, data.memory);
    if ("request" in data && fetch) void serveFetch(fetch, data.request, data.line);
  };
}

export function stopServingWorkers(): void {
  questions?.close();
  questions = undefined;
}

// In a worker

function ask(question: Question): void {
  const channel = platform.openBroadcast(CHANNEL);
  channel.postMessage(question);
  channel.close();
}

export function askSandboxForModule(module: string, room = USUAL_MODULE_BYTES): unknown {
  const memory = new SharedArrayBuffer(SIZE_BYTES + room);
  const size = new Int32Array(memory, 0, 1);
  ask({ module, memory });
  wait(size, 0, 0);
  const bytes = size[0] as number;
  if (bytes > room) return askSandboxForModule(module, bytes);
  return unpack(parse(platform.decodeUtf8(new Uint8Array(memory, SIZE_BYTES, bytes).slice())));
}

let unread: FinalizationRegistry<() => void> | undefined;

/** It listens only while it waits, since that keeps the worker alive. */
function nextOn(line: Broadcast): Promise<unknown> {
  return new Promise<Outcome>((resolve) => {
    line.onmessage = ({ data }) => {
      line.onmessage = null;
      resolve(data);
    };
  }).then(unpack);
}

function bodyOn(line: Broadcast, cancel: () => void): object {
  const chunks = {
    async next() {
      line.postMessage("pull" satisfies Order);
      const step = (await nextOn(line)) as IteratorResult<unknown>;
      if (step.done) cancel();
      return step;
    },
    async return() {
      cancel();
      return { done: true, value: undefined } as const;
    },
  };
  unread ??= new FinalizationRegistry((it) => it());
  unread.register(chunks, cancel);
  return readableOf(chunks);
}

export const fetchThroughSandbox: HostFetch = ([method, url, headers, upload]) => {
  const name = `${CHANNEL}:${random()}${random()}`;
  const line = platform.openBroadcast(name);
  let state: "asking" | "answered" | "closed" = "asking";
  const cancel = () => {
    if (state !== "closed") line.postMessage("cancel" satisfies Order);
    state = "closed";
    line.close();
  };
  const exchange = async (): Promise<HostResponse> => {
    const request: HostRequest = [method, url, headers, await readWhole(upload)];
    if (state === "asking") ask({ request, line: name });
    const [status, statusText, fields, body] = (await nextOn(line)) as HostResponse;
    state = "answered";
    if ((body as unknown) === true) return [status, statusText, fields, bodyOn(line, cancel) as HostResponse[3]];
    cancel();
    return [status, statusText, fields, body];
  };
  return [exchange(), () => state === "asking" && cancel()];
};
