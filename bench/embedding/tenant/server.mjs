// A Node.js server in front of the tenant: `server.mjs HOST FOLDER FORM`. It prints its port, and ends at /stop.
// In the form "messages" the server deals in Request and Response, and in "records" in plain objects.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const [name, folder, form] = process.argv.slice(2);

const source = `${readFileSync(`${folder}/tenant.js`, "utf8")};
  async function serveRecord({ url, method, headers }) {
    const response = await tenant.default.fetch(new Request(url, { method, headers }));
    return { status: response.status, headers: [...response.headers], body: await response.text() };
  }`;

const hosts = {
  async isolatedVm() {
    const ivm = require(`${folder}/node_modules/isolated-vm`);
    const context = await new ivm.Isolate().createContext();
    await context.eval(readFileSync(new URL("bare_web.js", import.meta.url), "utf8") + source);
    const serve = await context.global.get("serveRecord", { reference: true });
    const copied = { arguments: { copy: true }, result: { copy: true, promise: true } };
    const records = (record) => serve.apply(undefined, [record], copied);
    async function messages({ url, method, headers }) {
      const { body, ...init } = await records({ url, method, headers: [...headers] });
      return new Response(body, init);
    }
    return { records, messages };
  },

  async bulkhead() {
    const sandbox = await (await require("../../../clients/node").start()).spawn({
      live: true,
      limits: { cpuMs: 1000 },
    });
    await sandbox.load(source);
    return {
      records: (record) => sandbox.call("serveRecord", record),
      messages: (request) => sandbox.call("tenant.default.fetch", request),
    };
  },
};

const { records, messages } = await hosts[name]();

async function serve({ url, method, headers }) {
  if (form === "records") return records({ url: `http://shop.test${url}`, method, headers });
  const response = await messages(new Request(`http://shop.test${url}`, { method, headers }));
  return { status: response.status, headers: [...response.headers], body: await response.text() };
}

const server = createServer(async (request, response) => {
  if (request.url === "/stop") return response.end(() => process.exit());
  const { status, headers, body } = await serve(request);
  response.writeHead(status, [...headers.flat(), "content-length", Buffer.byteLength(body)]).end(body);
});
await once(server.listen(0, "127.0.0.1"), "listening");
console.log(server.address().port);
