// One request and its response, served by the host of a sandbox in place of the network. Bodies cross whole.

import type { HostFetch } from "../embedding/embedding.ts";
import { followSignal } from "../events/abort.ts";
import { Body } from "./body.ts";
import { HeaderList } from "./headers.ts";
import type { RequestState } from "./request.ts";
import { newResponseState, type ResponseState } from "./response.ts";

async function describe({ method, url, headers, body }: RequestState): Promise<Parameters<HostFetch>[0]> {
  const fields: string[][] = [];
  headers.forEach((_key, name, value) => {
    fields.push([name, value]);
  });
  // A redirect may need the content again.
  const upload = body?.content === undefined ? body : new Body(body.content);
  return [method, url.href.split("#", 1)[0] as string, fields, upload && (await upload.readBytes())];
}

export async function exchangeWithHost(serve: HostFetch, request: RequestState): Promise<ResponseState> {
  const { signal } = request;
  const aborted = Promise.withResolvers<never>();
  const unfollow = signal && followSignal(signal, () => aborted.reject(signal.reason));
  let abandon: (() => void) | undefined;
  try {
    const exchange = serve(await Promise.race([describe(request), aborted.promise]));
    abandon = exchange[1];
    const [status, statusText, fields, bytes] = await Promise.race([exchange[0], aborted.promise]);
    const headers = new HeaderList();
    for (const [name, value] of fields) headers.append(name, value);
    return { ...newResponseState(status, statusText, headers), body: new Body(bytes ?? "") };
  } finally {
    unfollow?.();
    abandon?.();
  }
}
