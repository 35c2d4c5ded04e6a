import { once } from "node:events";
import { report } from "./support.mjs";

async function load(name) {
  const start = performance.now();
  const exports = await import(name);
  report(`import ${name}`, performance.now() - start, "ms");
  return exports;
}

const app = (await load("express")).default();
await load("@aws-sdk/client-s3");
await load("typescript-6");

app.get("/", (request, response) => response.json({ path: request.url, greeting: "hello" }));
app.get("/stop", (_request, response) => response.end(void server.close()));
const server = app.listen(0, "127.0.0.1");
await once(server, "listening");
const figure = { connections: 32, keepAlive: true, port: server.address().port, ending: '"hello"}' };
console.log(JSON.stringify({ name: "Express, 32 connections", load: figure }));
