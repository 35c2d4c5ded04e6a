import "./reasons.ts";
import { native } from "../native.ts";
import { afterLoading, binding, internal, replace } from "./internals.ts";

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
