import "./reasons.ts";
import { native } from "../native.ts";
import { afterLoading, binding, type Internal, internal, replace } from "./internals.ts";

declare module "../native.ts" {
  interface Native {
    /** While that is so, a server gets the address that is granted for its port. */
    setListensAnywhere(isSo: boolean): void;
    /** The certificates that the system and the user's variables trust, as PEM. */
    readRoots(): string;
  }
}

afterLoading("net", ({ Server }) => {
  replace(
    Server.prototype,
    "_listen2",
    (listen) =>
      function (host, ...rest) {
        native.setListensAnywhere(!host);
        try {
          return listen.call(this, host, ...rest);
        } finally {
          native.setListensAnywhere(false);
        }
      },
  );
});

let extraRoots: string | undefined;

/** A fork of a template may have other grants, and without any the supervisor gives no roots. */
export function forgetRoots(): void {
  extraRoots ||= undefined;
}

/** Those that Node.js does not bring. Reading one takes far longer than comparing its text. */
function readExtraRoots(): string {
  const withoutSpace = (pem: string) => pem.replace(/\s/g, "");
  const all = native.readRoots().match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  const own = new Set(all.length > 0 ? internal("tls").rootCertificates.map(withoutSpace) : []);
  return all.filter((pem) => !own.has(withoutSpace(pem))).join("\n");
}

afterLoading("tls", (tls) => {
  let hasChosenRoots = false;
  replace(tls, "setDefaultCACertificates", (set) => (certificates) => {
    set(certificates);
    hasChosenRoots = true;
  });
  replace(
    binding("crypto").SecureContext.prototype,
    "addRootCerts",
    (add) =>
      function () {
        add.call(this);
        if (hasChosenRoots) return;
        extraRoots ??= readExtraRoots();
        if (extraRoots !== "") this.addCACert(extraRoots);
      },
  );
});

// Node.js drops the reason why a WebSocket could not connect, and a refusal must name its grant.
afterLoading("internal/deps/undici/undici", ({ WebSocket }) => {
  const refusals: { prefix: string; error: Error }[] = [];
  internal("diagnostics_channel").subscribe("undici:request:error", ({ request, error }: Internal) => {
    if (request.upgrade !== "websocket" || error?.code !== "EACCES") return;
    refusals.push({ prefix: `${request.origin}/`.replace(/^http/, "ws"), error });
  });

  function explain(event: object, url: string): void {
    const withoutUser = url.replace(/\/\/[^/]*@/, "//");
    const refusal = refusals.find(({ prefix }) => withoutUser.startsWith(prefix));
    if (!refusal) return;
    refusals.splice(refusals.indexOf(refusal), 1);
    Object.defineProperties(event, { error: { value: refusal.error }, message: { value: refusal.error.message } });
  }

  replace(
    WebSocket.prototype,
    "dispatchEvent",
    (dispatch) =>
      function (...args) {
        if (refusals.length > 0 && args[0]?.type === "error") explain(args[0], this.url);
        return dispatch.apply(this, args);
      },
  );
});
