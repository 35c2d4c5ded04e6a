// An HTTP server under the runner's load, and fetch from the runner's server.
import { once } from "node:events";
import { createServer } from "node:http";
import { origin } from "../generated/origin.mjs";
import { expect, report, reportTime, timeSteps } from "./support.mjs";

async function serve(name, load) {
  const server = createServer((request, response) => {
    if (request.url === "/stop") server.close();
    response.setHeader("Content-Type", "application/json");
    response.end(JSON.stringify({ path: request.url, greeting: "hello" }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  console.log(JSON.stringify({ name, load: { ...load, port: server.address().port, ending: '"hello"}' } }));
  await once(server, "close");
}

await serve("HTTP server, 32 connections", { connections: 32, keepAlive: true });
await serve("HTTP server, a connection for each request", { connections: 8, keepAlive: false });

const fetchSmall = async () => expect((await (await fetch(`${origin}/100`)).text()).length === 100);
reportTime("fetch 100 bytes", await timeSteps(fetchSmall, 600), "µs");

const crowdMs = await timeSteps(() => Promise.all(Array.from({ length: 32 }, fetchSmall)));
report("fetch, 32 at a time", 32_000 / crowdMs, "requests/s");

const fetchLarge = async () => {
  let length = 0;
  for await (const chunk of (await fetch(`${origin}/${2 ** 26}`)).body) length += chunk.length;
  expect(length === 2 ** 26);
};
reportTime("fetch 64 MB as a stream", await timeSteps(fetchLarge), "ms");
