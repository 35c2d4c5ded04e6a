// Packages from npm that need Node.js itself, as they are installed.
// options: --node --allow-listen --allow-net=127.0.0.1 --allow-read="$ROOT/tests/scripts/real_node"
import { createHash, generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { GetObjectCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import express from "express";
import jwt from "jsonwebtoken";
import Piscina from "piscina";
import { createSyncFn } from "synckit";
import { WebSocket, WebSocketServer } from "ws";
import { done, equal, ok, range, test, throws } from "../check.mjs";

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${server.address().port}`;
}

await test("Express", async () => {
  const app = express()
    .use(express.json())
    .use("/files", express.static(import.meta.dirname));
  app.post("/double/:name", (request, response) => response.json({ [request.params.name]: request.body.n * 2 }));
  const address = await listening(createServer(app));
  const headers = { "content-type": "application/json" };
  const doubled = await fetch(`http://${address}/double/x`, { method: "POST", headers, body: '{"n":21}' });
  equal(await doubled.json(), { x: 42 });
  ok((await (await fetch(`http://${address}/files/pool_task.mjs`)).text()).includes("threadId"));
  equal((await fetch(`http://${address}/files/absent`)).status, 404);
});

await test("jsonwebtoken", async () => {
  const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  equal(jwt.verify(jwt.sign({ user: 7 }, privateKey, { algorithm: "ES256" }), publicKey).user, 7);
  await throws(() => jwt.verify(jwt.sign({}, "one"), "another"), /invalid signature/);
});

await test("ws, with compression", async () => {
  const server = createServer();
  new WebSocketServer({ server, perMessageDeflate: true }).on("connection", (peer) =>
    peer.on("message", (data) => peer.send(data)),
  );
  const client = new WebSocket(`ws://${await listening(server)}`);
  await once(client, "open");
  client.send("abc".repeat(100_000));
  equal([`${(await once(client, "message"))[0]}`.length, client.extensions], [300_000, "permessage-deflate"]);
});

await test("piscina", async () => {
  const pool = new Piscina({ filename: beside("pool_task.mjs"), minThreads: 2, maxThreads: 2 });
  const results = await Promise.all(range(50).map((n) => pool.run(n)));
  equal(
    results.map(({ square }) => square),
    range(50).map((n) => n * n),
  );
  ok(results.every(({ threadId, pid }) => threadId > 0 && pid !== process.pid));
  await pool.destroy();
});

await test("synckit", () => {
  const add = createSyncFn(beside("sync_task.mjs"));
  equal([add(1, 2), add(3, 4)], [3, 7]);
});

await test("the AWS S3 client", async () => {
  const objects = new Map();
  const mock = createServer(async (request, response) => {
    if (!request.headers.authorization?.startsWith("AWS4-HMAC-SHA256 Credential=dummy/"))
      return response.writeHead(403).end();
    const [path] = request.url.split("?");
    if (request.method === "PUT") objects.set(path, await buffer(request));
    response.setHeader("etag", `"${createHash("md5").update(objects.get(path)).digest("hex")}"`);
    response.end(request.method === "GET" ? objects.get(path) : undefined);
  });
  const credentials = { accessKeyId: "dummy", secretAccessKey: "dummy" };
  const s3 = new S3Client({
    endpoint: `http://${await listening(mock)}`,
    region: "local",
    forcePathStyle: true,
    credentials,
  });
  await s3.send(new PutObjectCommand({ Bucket: "bucket", Key: "a/b.txt", Body: "stored" }));
  const { Body } = await s3.send(new GetObjectCommand({ Bucket: "bucket", Key: "a/b.txt" }));
  equal([await Body.transformToString(), [...objects.keys()]], ["stored", ["/bucket/a/b.txt"]]);
});

done();
