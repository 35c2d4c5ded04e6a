// Starts runs under the debugger, for inspector.mjs.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import CDP from "chrome-remote-interface";

export async function until(find) {
  for (;;) {
    const found = await find();
    if (found) return found;
    await sleep(5);
  }
}

/** Runs `main.js` of `files`, and gives the run once it listens. It ends with the test. */
export async function start(test, options, files, program = "bulkhead") {
  const cwd = resolve(mkdtempSync("run é "));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  const child = spawn(program, ["run", ...options.split(" "), Object.keys(files)[0]], { cwd });
  const run = { cwd, stdout: "", stderr: "", status: once(child, "close").then(([status]) => status) };
  for (const name of ["stdout", "stderr"]) child[name].on("data", (text) => (run[name] += text));
  test.after(() => child.kill() && run.status);

  const [url, port] = await until(() => /ws:\/\/127\.0\.0\.1:(\d+)\/\S+(?=\n)/.exec(run.stderr));
  const server = { host: "127.0.0.1", port: Number(port) };
  const list = () => CDP.List(server);
  return Object.assign(run, server, {
    url,
    list,
    printed: (text) => until(() => run.stdout.includes(text)),
    async attach(title) {
      const target = await until(async () => (await list()).find((item) => item.title === title));
      return CDP({ ...server, target });
    },
  });
}

/** Does `action`, and gives the pause that follows. */
export async function pauseAfter(client, action) {
  const [pause] = await Promise.all([client.Debugger.paused(), action()]);
  return pause;
}

/** Attaches to a context that waits, and gives it paused at its first line. */
export async function breakAtStart(run, title) {
  const client = await run.attach(title);
  await client.Debugger.enable();
  return [client, await pauseAfter(client, client.Runtime.runIfWaitingForDebugger)];
}

/** Each frame as "function:line". */
export const framesOf = ({ callFrames }) =>
  callFrames.map(({ functionName, location }) => `${functionName}:${location.lineNumber + 1}`);
