// One small interface over isolated-vm and over Bulkhead, each used in the fastest way that copies its values.
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

export async function isolatedVm(libraries, folder) {
  const ivm = require(`${folder}/node_modules/isolated-vm`);
  const copied = { arguments: { copy: true }, result: { copy: true } };
  const awaited = { ...copied, result: { copy: true, promise: true } };
  const { cachedData } = new ivm.Isolate().compileScriptSync(libraries, { produceCachedData: true });

  async function spawn({ withLibraries = false, memoryMb = 128, host } = {}) {
    const isolate = new ivm.Isolate({ memoryLimit: memoryMb });
    const context = await isolate.createContext();
    if (withLibraries) await (await isolate.compileScript(libraries, { cachedData })).run(context);
    if (host) {
      const glue = `globalThis.host = { now: $0, later: (...args) => $1.apply(undefined, args, ${JSON.stringify(awaited)}) }`;
      await context.evalClosure(glue, [new ivm.Callback(host.now), new ivm.Reference(host.later)]);
    }
    return {
      run: (code, input) => context.evalClosure(`const input = $0; ${code}`, [input], copied),
      async define(name, source) {
        const { global } = context;
        await context.eval(`globalThis.${name} = ${source}; 0`);
        const reference = await global.get(name, { reference: true });
        const options = source.startsWith("async") ? awaited : copied;
        return {
          call: (value) => reference.apply(undefined, [value], options),
          callSync: (value) => reference.applySync(undefined, [value], options),
        };
      },
      close: () => isolate.dispose(),
    };
  }
  return { spawn, close() {} };
}

export async function bulkhead(libraries) {
  const runtime = await require("../../clients/node").start({ maxSandboxes: 1024 });
  const template = await runtime.template({ setup: libraries });

  async function spawn({ withLibraries = false, memoryMb = 128, host } = {}) {
    const sandbox = await (withLibraries ? template : runtime).spawn({ limits: { memoryMb }, host });
    return {
      run: (code, input) => sandbox.run(code, { globals: { input } }),
      async define(name, source) {
        await sandbox.load(`globalThis.${name} = ${source}`);
        return { call: (value) => sandbox.call(name, value), callSync: (value) => sandbox.callSync(name, value) };
      },
      close: () => sandbox.close(),
    };
  }
  return { spawn, pid: runtime.pid, close: () => runtime.close() };
}
