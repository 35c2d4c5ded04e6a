// https://nodejs.org/api/tls.html#tlsconnectoptions-callback
import { decodeUtf8 } from "../encoding/utf8.ts";
import type { TlsOptions } from "../net/sockets.bundle.ts";
import type { ConnectOptions } from "../net/tcp.bundle.ts";
import { nodeError } from "../node/node.bundle.ts";

export interface SecureOptions extends ConnectOptions {
  ca?: string | Uint8Array | (string | Uint8Array)[];
  ciphers?: string;
  ecdhCurve?: string;
  maxVersion?: string;
  minVersion?: string;
  rejectUnauthorized?: boolean;
  secureOptions?: number;
  secureProtocol?: string;
  servername?: string;
  sigalgs?: string;
}

/** Ignoring one of these would leave a connection less safe than the script takes it to be. */
const ABSENT_OPTIONS = ["cert", "checkServerIdentity", "crl", "key", "pfx", "pskCallback", "secureContext"];
const VERSIONS = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"];
const SSL_OP_NO_TLSV1_2 = 1 << 27;
const SSL_OP_NO_TLSV1_3 = 1 << 29;

export function absent(what: string): Error {
  return nodeError(Error, "ERR_FEATURE_UNAVAILABLE_ON_PLATFORM", `Bulkhead has no ${what}`);
}

function rootsOf({ ca }: SecureOptions): string | undefined {
  if (!ca) return undefined;
  return Array.from([ca].flat(), (pem) => (typeof pem === "string" ? pem : decodeUtf8(pem))).join("\n");
}

function checkVersion(version: string | undefined): void {
  if (!version || VERSIONS.includes(version)) return;
  throw nodeError(TypeError, "ERR_TLS_INVALID_PROTOCOL_VERSION", `"${version}" is not a valid TLS protocol version`);
}

/** No option brings back a version before 1.2. */
function settingsOf(options: SecureOptions): Record<string, string> {
  const { ciphers, ecdhCurve, maxVersion, minVersion, secureOptions = 0, secureProtocol, sigalgs } = options;
  const settings: Record<string, string> = {};
  checkVersion(minVersion);
  checkVersion(maxVersion);
  // Node.js takes the ciphers of both versions in one list.
  const names = ciphers?.split(":").filter(Boolean) ?? [];
  const modern = names.filter((name) => name.startsWith("TLS_")).join(":");
  const older = names.filter((name) => !/^!?TLS_/.test(name)).join(":");
  if (modern) settings.Ciphersuites = modern;
  if (older) settings.CipherString = older;
  if (minVersion === "TLSv1.3" || secureOptions & SSL_OP_NO_TLSV1_2 || (modern && !older))
    settings.MinProtocol = "TLSv1.3";
  if (secureOptions & SSL_OP_NO_TLSV1_3) settings.MaxProtocol = "TLSv1.2";
  const highest = secureProtocol?.match(/^TLSv1(_\d)?/)?.[0].replace("_", ".") ?? maxVersion;
  if (highest && highest !== "TLSv1.3") settings.MaxProtocol = highest;
  if (ecdhCurve && ecdhCurve !== "auto") settings.Groups = ecdhCurve;
  if (sigalgs) settings.SignatureAlgorithms = sigalgs;
  return settings;
}

export function toTlsOptions(options: SecureOptions): TlsOptions {
  const unknown = ABSENT_OPTIONS.find((name) => Reflect.get(options, name));
  if (unknown) throw absent(`TLS option "${unknown}"`);
  return {
    serverName: `${options.servername || options.host || "localhost"}`.replace(/\.$/, ""),
    sendsName: options.servername !== "",
    verifies: options.rejectUnauthorized !== false,
    roots: rootsOf(options),
    settings: settingsOf(options),
  };
}
