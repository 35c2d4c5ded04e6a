// An agent's code tool, as an MCP server on stdio: `node server.mjs`. The model writes cells, which share one session.
import { inspect } from "node:util";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";
// With the package installed, this is "bulkhead".
import { HostError, SandboxError, start } from "../../clients/node/dist/index.js";

const LONGEST_VALUE = 10_000;
const LARGEST_FILE = 4 << 20;

const ORDERS = [
  { id: 1, customer: "Ada", cents: 1250 },
  { id: 2, customer: "Grace", cents: 400 },
  { id: 3, customer: "Ada", cents: 350 },
];

/** The tools that a cell can use. Their arguments come from the model. */
const host = {
  orders: {
    list: async () => ORDERS,
    async get(id) {
      const order = ORDERS.find((it) => it.id === id);
      if (!order) throw new HostError("there is no such order");
      return order;
    },
  },
};

const runtime = await start();
/** The running cell's. */
let lines = [];
let session;
let lastCell = Promise.resolve();

async function sandbox() {
  if (session && !(await session).closed) return session;
  session = runtime.spawn({
    host,
    files: {},
    packages: { from: import.meta.dirname, allow: ["lodash"] },
    limits: { memoryMb: 256, outputBytes: 50_000 },
    onLog: (_level, text) => lines.push(text),
  });
  return session;
}

const text = (message) => ({ type: "text", text: message });

async function runCell(code, wallMs, signal) {
  lines = [];
  try {
    const value = await (await sandbox()).eval(code, { limits: { wallMs }, signal });
    if (value !== undefined) lines.push(inspect(value, { depth: 4 }).slice(0, LONGEST_VALUE));
    return { content: [text(lines.join("\n"))] };
  } catch (error) {
    if (!(error instanceof SandboxError)) throw error;
    // A stop that has found the cell waiting has the server's own stack, which is nothing to the model.
    const frames = error.stack.split("\n").filter((line) => /^\s+at .*cell-\d+\.js/.test(line));
    const state = error.isSandboxClosed ? "The session's variables and files are lost." : "The session is intact.";
    return {
      isError: true,
      content: [text([...lines, `${error.name}: ${error.message}`, ...frames, state].join("\n"))],
    };
  }
}

const server = new McpServer({ name: "code-tool", version: "1.0.0" });

server.registerTool(
  "run_code",
  {
    description:
      "Runs a cell of JavaScript or TypeScript, and gives what it logs and the value of its last expression. " +
      "Declarations and files stay for later cells. It can import lodash and node:fs, and await host.orders.list() " +
      "and host.orders.get(id). It has no network.",
    inputSchema: { code: z.string(), timeoutMs: z.number().int().min(1).max(60_000).default(10_000) },
  },
  ({ code, timeoutMs }, { signal }) => {
    // One at a time, so that each gets its own lines.
    const result = lastCell.then(() => runCell(code, timeoutMs, signal));
    lastCell = result.catch(() => {});
    return result;
  },
);

server.registerTool(
  "get_file",
  { description: "Hands back a file that a cell has written.", inputSchema: { name: z.string() } },
  async ({ name }) => {
    const contents = await (await sandbox()).files.read(name);
    if (contents.length > LARGEST_FILE) throw new Error(`the file is larger than ${LARGEST_FILE} bytes`);
    return {
      content: [
        {
          type: "resource",
          resource: { uri: `session:${encodeURIComponent(name)}`, blob: contents.toString("base64") },
        },
      ],
    };
  },
);

await server.connect(new StdioServerTransport());
