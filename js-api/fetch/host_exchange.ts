// One request and its response, served by the host of a sandbox in place of the network. Bodies cross whole.
import { followSignal } from "../events/abort.ts";
import type { HostFetch } from "../hosted/seams.ts";
import { Body } from "./body.ts";
import { HeaderList } from "./headers.ts";
import type { RequestState } from "./request.ts";
import { newResponseState, type ResponseState } from "./response.ts";

async function unlessAborted<T>(work: Promise<T>, { signal }: RequestState): Promise<T> {
  const aborted = Promise.withResolvers<never>();
  const unfollow = signal && followSignal(signal, () => aborted.reject(signal.reason));
  try {
    return await Promise.race([work, aborted.promise]);
  } finally {
    unfollow?.();
  }
}

async function ask(serve: HostFetch, { method, url, headers, body }: RequestState): ReturnType<HostFetch> {
  const fields: string[][] = [];
  headers.forEach((_key, name, value) => {
    fields.push([name, value]);
  });
  // A redirect may need the content again.
  const upload = body?.content === undefined ? body : new Body(body.content);
  return serve([method, url.href.split("#", 1)[0] as string, fields, upload && (await upload.readBytes())]);
}

export async function exchangeWithHost(serve: HostFetch, request: RequestState): Promise<ResponseState> {
  const [status, statusText, fields, bytes] = await unlessAborted(ask(serve, request), request);
  const headers = new HeaderList();
  for (const [name, value] of fields) headers.append(name, value);
  return { ...newResponseState(status, statusText, headers), body: new Body(bytes ?? "") };
}
