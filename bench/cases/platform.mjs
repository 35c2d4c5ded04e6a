// The web APIs that need no grant.
import { expect, reportTime, timeCalls, timeSteps } from "./support.mjs";

const encoder = new TextEncoder();
const decoder = new TextDecoder();
const line = "Grüße from a line of forty-two characters.";
const page = line.repeat(25_000);
const pageBytes = encoder.encode(page);
reportTime("TextEncoder, a line", await timeCalls(() => encoder.encode(line).length === 44), "µs");
reportTime("TextEncoder, 1 MB", await timeSteps(() => expect(encoder.encode(page).length === 1.1e6), 200), "µs");
reportTime("TextDecoder, 1 MB", await timeSteps(() => expect(decoder.decode(pageBytes) === page), 200), "µs");

const parseUrl = (i) => new URL(`https://example.com:8080/a/../item/${i}?q=${i}#top`).pathname === `/item/${i}`;
reportTime("parse a URL", await timeCalls(parseUrl), "µs");

for (const [name, bytes] of [
  ["a line", encoder.encode(line)],
  ["1 MB", pageBytes],
]) {
  const hash = async () => expect((await crypto.subtle.digest("SHA-256", bytes)).byteLength === 32);
  reportTime(`SHA-256, ${name}`, await timeSteps(hash, 200), "µs");
}

async function pipeChunks() {
  let next = 0;
  let sum = 0;
  const source = new ReadableStream({ pull: (stream) => (next < 1000 ? stream.enqueue(next++) : stream.close()) });
  const double = new TransformStream({ transform: (chunk, stream) => stream.enqueue(2 * chunk) });
  for await (const chunk of source.pipeThrough(double)) sum += chunk;
  expect(sum === 999_000);
}
reportTime("1,000 chunks through a TransformStream", await timeSteps(pipeChunks), "µs");

// The runner reads these lines from a pipe.
const logLine = (i) => console.log("request", i, "done") === undefined;
reportTime("console.log, a line", await timeCalls(logLine), "µs");
const logObject = (i) => console.log("got", { id: i, tags: ["a", "b"], owner: { name: "x" } }) === undefined;
reportTime("console.log, an object", await timeCalls(logObject), "µs");
