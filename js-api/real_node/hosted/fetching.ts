// Has the host's `fetch` serve Node.js's `fetch`, `http` and `https`, and has a cell wait for them.
import { embedding, type HostBody, type HostFetch, holdCell, holdCellFor } from "../../embedding/embedding.ts";
import { loadBundle } from "../../lazy/lazy.ts";
import { afterLoading, type Internal, internal, replace } from "../internals.ts";

const { Buffer } = internal("buffer");

/** Node.js adds these for its own connection. */
const CONNECTION_HEADERS = /^(accept-encoding|connection|content-length|sec-fetch-mode)$/i;

async function uploadOf({ body, headers }: Internal): Promise<HostBody> {
  if (!body) return null;
  const hasLength = Object.keys(headers).some((name) => name.toLowerCase() === "content-length");
  return hasLength ? Buffer.concat(await Array.fromAsync(body)) : internal("stream/web").ReadableStream.from(body);
}

/** One exchange, for a handler of https://undici.nodejs.org/#/docs/api/Dispatcher */
async function dispatch(fetch: HostFetch, request: Internal, handler: Internal): Promise<void> {
  const aborted = Promise.withResolvers<never>();
  let resumed: PromiseWithResolvers<void> | undefined;
  let cancel = (_reason: unknown): unknown => undefined;
  const controller = {
    rawHeaders: [] as unknown[],
    abort: aborted.reject,
    pause() {
      resumed = Promise.withResolvers();
    },
    resume: () => resumed?.resolve(),
  };
  const exchange = async () => {
    handler.onRequestStart(controller);
    const headers = Object.entries<string>(request.headers).filter(([name]) => !CONNECTION_HEADERS.test(name));
    const [response, abandon] = fetch([
      request.method,
      request.origin + request.path,
      headers,
      await uploadOf(request),
    ]);
    cancel = abandon;
    const [status, statusText, fields, body] = await response;
    controller.rawHeaders = fields.flat().map((text) => Buffer.from(text, "latin1"));
    handler.onResponseStart(controller, status, undefined, statusText);
    if (typeof body === "string" || body instanceof Uint8Array) {
      handler.onResponseData(controller, Buffer.from(body));
    } else if (body) {
      const reader = body.getReader();
      cancel = (reason) => reader.cancel(reason).catch(() => {});
      for (let step = await reader.read(); !step.done; step = await reader.read()) {
        handler.onResponseData(controller, step.value);
        await resumed?.promise;
      }
    }
    handler.onResponseEnd(controller);
  };
  try {
    await Promise.race([exchange(), aborted.promise]);
  } catch (error) {
    cancel(error);
    handler.onResponseError(controller, error);
  }
}

export function fetchThroughHost(): void {
  replace(globalThis, "fetch", (fetch) => async (input, init) => {
    const serve = embedding.hostFetch();
    if (!serve) return holdCellFor(fetch(input, init));
    const dispatcher = { dispatch: (request: unknown, handler: unknown) => void dispatch(serve, request, handler) };
    return holdCellFor(fetch(new (internal("internal/deps/undici/undici").Request)(input, init), { dispatcher }));
  });
  afterLoading("_http_agent", ({ Agent }) => {
    replace(
      Agent.prototype,
      "addRequest",
      (add) =>
        function (request, options, ...rest) {
          if (embedding.currentCall() !== 0) request.once("close", holdCell());
          const serve = embedding.hostFetch();
          if (!serve || options.socketPath) return add.call(this, request, options, ...rest);
          const { connectToFetch } = loadBundle<typeof import("../../http/fetch_bridge.bundle.ts")>("fetch_bridge");
          request.shouldKeepAlive = false;
          request.onSocket(connectToFetch(serve, request.protocol, request.host, Number(options.port)));
        },
    );
  });
}
