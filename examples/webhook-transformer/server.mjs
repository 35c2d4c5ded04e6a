// A service whose customers upload a script that reshapes their webhooks. Each delivery gets a fresh sandbox.
//
//   node examples/webhook-transformer/server.mjs 8080
//   curl -T examples/webhook-transformer/transforms/orders.js localhost:8080/transforms/orders
//   curl -d @examples/webhook-transformer/order.json localhost:8080/hooks/orders
//
// It has no accounts, and so listens on loopback only.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
// With the package installed, this is `import { ... } from "bulkhead"`.
const { start, HostError, SandboxError } = require("../../clients/node");

const MAX_BODY_BYTES = 256 * 1024;
const limits = { cpuMs: 200, wallMs: 5000, memoryMb: 32, valueBytes: 2 * MAX_BODY_BYTES, outputBytes: 16 * 1024 };
const dollarsPer = new Map([
  ["USD", 1],
  ["EUR", 1.25],
]);

// Lodash is loaded once, and every sandbox starts with it.
const runtime = await start();
const template = await runtime.template({ setup: readFileSync(require.resolve("lodash/lodash.min.js"), "utf8") });
const transforms = new Map();

const host = {
  async rate(currency) {
    if (!dollarsPer.has(currency)) throw new HostError("there is no rate for that currency");
    return dollarsPer.get(currency);
  },
};

/** Loads a customer's module into a new sandbox, and gives what `use` makes of that. */
async function withModule(name, source, use) {
  const sandbox = await template.spawn({ limits, host, name });
  try {
    await sandbox.load(source, { filename: `${name}.mjs` });
    return await use(sandbox);
  } finally {
    await sandbox.close();
  }
}

async function upload(name, source) {
  // A syntax error is better found now than at the first delivery.
  await withModule(name, source, () => {});
  transforms.set(name, source);
  return [201, { saved: name }];
}

async function deliver(name, body) {
  if (!transforms.has(name)) return [404, { error: "there is no such transform" }];
  return withModule(name, transforms.get(name), async (sandbox) => {
    // JSON is parsed and written in the sandbox, where a huge or cyclic value costs only the customer.
    await sandbox.load("async function deliver(text) { return JSON.stringify(await transform(JSON.parse(text))) }");
    const json = await sandbox.call("deliver", body);
    return typeof json === "string" ? [200, json] : [204, ""];
  });
}

async function route(request) {
  const [, kind, name] = /^\/(transforms|hooks)\/([\w-]{1,40})$/.exec(request.url) ?? [];
  const handle = { "PUT transforms": upload, "POST hooks": deliver }[`${request.method} ${kind}`];
  if (!handle) return [404, { error: "use PUT /transforms/NAME or POST /hooks/NAME" }];
  if (!(Number(request.headers["content-length"]) <= MAX_BODY_BYTES)) return [413, { error: "the body is too large" }];
  return handle(name, Buffer.concat(await request.toArray()).toString());
}

function explain(error) {
  if (!(error instanceof SandboxError) || error.isRuntimeGone) {
    console.error(error);
    return [500, { error: "internal error" }];
  }
  const { reason, name, message, logs } = error;
  return [reason === "overloaded" ? 503 : 422, { reason, error: `${name}: ${message}`, logs }];
}

const server = createServer(async (request, response) => {
  const [status, body] = await route(request).catch(explain);
  response.writeHead(status, { "content-type": "application/json" });
  response.end(typeof body === "string" ? body : JSON.stringify(body));
});
server.listen(Number(process.argv[2] ?? 8080), "127.0.0.1", () => {
  console.log(`listening on http://127.0.0.1:${server.address().port}`);
});
