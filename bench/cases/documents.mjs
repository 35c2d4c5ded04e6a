// Round trips of real data, from the project's node_modules, as it is and ten times as large.
import { readFileSync } from "node:fs";
import ts from "typescript-6";
import { expect, reportTime, request, startWorker, timeSteps } from "./support.mjs";

const read = (name) => readFileSync(new URL(`../generated/documents/${name}`, import.meta.url), "utf8");
const json = (name) => () => JSON.parse(read(name));

function syntaxTree(withParents) {
  const file = ts.createSourceFile("script.js", read("script.js"), ts.ScriptTarget.Latest, withParents);
  // A function cannot be cloned.
  for (const key of Object.keys(file)) if (typeof file[key] === "function") file[key] = undefined;
  return file;
}

const documents = [
  ["the debugger's protocol, 1.3 MB of JSON", json("protocol.json")],
  ["a JSON schema of 1 MB", json("schema.json")],
  ["a table of 2,500 media types", json("media_types.json")],
  ["2,100 messages in Japanese", json("messages.json")],
  ["a character table of nested arrays", json("characters.json")],
  ["a syntax tree of class instances", () => syntaxTree(false)],
  ["a syntax tree with links to parents", () => syntaxTree(true)],
];

const worker = startWorker("echo");
for (const [name, make] of documents) {
  for (const copies of [1, 10]) {
    const value = Array.from({ length: copies }, make);
    const step = async () => expect((await request(worker, value)).length === copies);
    reportTime(`round trip: ${name}${copies > 1 ? `, ${copies} times` : ""}`, await timeSteps(step), "ms");
  }
}
worker.terminate();
