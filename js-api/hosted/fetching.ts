// The host's `fetch`.
import { FrameKind } from "../../ipc/embedding/frame.capnp.ts";
import type { ByteStream, HostBody, HostFetch, HostRequest, HostResponse } from "../embedding/embedding.ts";
import { callAsync } from "./host_calls.ts";
import { BareRequest } from "./links.ts";
import { platform } from "./platform.ts";

export function isByteStream(body: HostBody): body is ByteStream {
  return typeof body === "object" && body !== null && "getReader" in body;
}

export async function readWhole(body: HostBody): Promise<HostBody> {
  return isByteStream(body) ? new Uint8Array(await new platform.Response(body).arrayBuffer()) : body;
}

/** For a host that takes a request's body as a stream. */
export const fetchStreaming: HostFetch = (request) =>
  callAsync(FrameKind.FetchCall, "", [new BareRequest(request)]) as ReturnType<HostFetch>;

export const fetchWhole: HostFetch = (request) => {
  if (!isByteStream(request[3])) return fetchStreaming(request);
  let abandon: (() => void) | null | undefined;
  const exchange = async (): Promise<HostResponse> => {
    const whole = request.with(3, await readWhole(request[3])) as HostRequest;
    if (abandon === null) return new Promise(() => {});
    const [response, abandonSent] = fetchStreaming(whole);
    abandon = abandonSent;
    return response;
  };
  return [
    exchange(),
    () => {
      abandon?.();
      abandon = null;
    },
  ];
};
