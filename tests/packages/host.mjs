import { start } from "bulkhead";

const runtime = await start();
const sandbox = await runtime.spawn({ limits: { cpuMs: 200 }, host: { twice: (n) => 2 * n } });
const value = await sandbox.run("return host.twice(21)");
const reason = await sandbox.run("for (;;);").catch((error) => error.reason);
console.log(value, reason);
await runtime.close();
