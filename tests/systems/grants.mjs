// Its own server, by a name that only /etc/hosts has and by one that is not granted, and a file that is not granted.
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";

const server = createServer((_request, response) => response.setHeader("connection", "close").end());
await once(server.listen(0, "127.0.0.1"), "listening");
const optionIn = (error) => /--allow-\w+/.exec(`${error} ${error.cause}`)?.[0] ?? error;
const statusAt = (host) => fetch(`http://${host}:${server.address().port}`).then(({ status }) => status, optionIn);
const file = await readFile("/etc/hosts").catch(optionIn);
console.log(`named ${await statusAt("server.test")}, unnamed ${await statusAt("other.test")}, file ${file}`);
server.close();
