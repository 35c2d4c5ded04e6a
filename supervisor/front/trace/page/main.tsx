import { render } from "preact";
import { App } from "./app.tsx";
import { readRun } from "./read.ts";

function content() {
  try {
    const run = readRun(JSON.parse(document.getElementById("trace")?.textContent ?? "").traceEvents);
    if (run.contexts[0]) document.title = `${run.contexts[0].name} · Bulkhead trace`;
    return run.contexts[0] ? <App run={run} /> : <p class="notice">No script has started in this run.</p>;
  } catch (error) {
    return <p class="notice">This trace cannot be read. Its file may have been cut short. ({String(error)})</p>;
  }
}

render(content(), document.body.appendChild(document.createElement("main")));
