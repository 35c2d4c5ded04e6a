// A worker's first moments, played through with a stand-in for its owner. See worker/rehearsal.h.

import { Format } from "../../ipc/context/supervisor.capnp.ts";
import { Endpoint } from "../messaging/endpoint.ts";
import { connectToStandIn, disconnectFromStandIn } from "../messaging/owner.ts";
import { postMessageOn } from "../messaging/post_message.ts";
import type { Code } from "../native.ts";
import { start } from "./start.ts";

const SCRIPT = "self.onmessage = ({ data }) => self.postMessage(data, data instanceof Array ? [] : []);";

let count = 0;

const standIn: Endpoint = new Endpoint(() => {
  Object.assign(globalThis, { onmessage: null });
  disconnectFromStandIn(standIn);
});

/** Leaves nothing that a script can see, once the messages have been delivered. */
export function rehearse(): void {
  // No file can have this path, and V8 would not compile the same script twice.
  const path = `/dev/null/${++count}.mjs`;
  const code: Code = [true, path, SCRIPT, Format.Detect];
  start([code, path, path, "", Format.Module, true, "/", [], 1, false, false], () => connectToStandIn(standIn));
  postMessageOn(standIn, { id: count, text: path }, []);
}
