import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { folder, startServer } from "./support.mjs";

test("the webhook transformer serves good scripts beside bad ones", async (t) => {
  const example = join(folder, "../../examples/webhook-transformer");
  const { url } = await startServer(t, join(example, "server.mjs"), "0");
  const send = async (method, path, body) => {
    const response = await fetch(url + path, { method, body });
    return [response.status, JSON.parse((await response.text()) || "null")];
  };
  const order = readFileSync(join(example, "order.json"), "utf8");
  assert.equal((await send("PUT", "/transforms/orders", readFileSync(join(example, "transforms/orders.js"))))[0], 201);
  assert.equal((await send("PUT", "/transforms/spin", "globalThis.transform = () => { for (;;); }"))[0], 201);
  assert.match((await send("PUT", "/transforms/typo", "let let"))[1].error, /^SyntaxError/);

  const [spin, good] = await Promise.all([send("POST", "/hooks/spin", "{}"), send("POST", "/hooks/orders", order)]);
  assert.deepEqual([spin[0], spin[1].reason], [422, "cpu"]);
  assert.deepEqual(good, [200, { channel: "#sales", text: "Corner Shop ordered for $27.50" }]);
  assert.deepEqual(await send("POST", "/hooks/orders", '{ "test": true }'), [204, null]);
  assert.match((await send("POST", "/hooks/orders", order.replace("EUR", "XXX")))[1].error, /no rate/);
  assert.equal((await send("POST", "/hooks/typo", "{}"))[0], 404);
});
