import { defineLazyGlobals } from "../lazy/lazy.ts";

defineLazyGlobals<typeof import("./websocket.bundle.ts")>("websocket", ["CloseEvent", "WebSocket"]);
