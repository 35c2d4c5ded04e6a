// How Node.js's own objects are cloned and transferred. Between threads it shares their native parts; between processes
// they are described, and made again.
import { native, type PlatformObject } from "../../native.ts";
import { binding, type Internal, internal, isLoaded } from "../internals.ts";
import { isPort, noteDeparture, stateOf } from "./port_state.ts";

interface Description {
  /** No such object exists until this module is loaded. */
  home: string;
  matches(object: object, home: Internal): boolean;
  describe(object: Internal, home: Internal): unknown;
  revive(description: Internal, home: Internal): object;
}

const messaging = binding("messaging");
const { kClone, kDeserialize, kTransfer, kTransferList } = internal("internal/worker/js_transferable");
const { isMarkedAsUntransferable } = internal("internal/buffer");
const { privateSymbols, constants } = binding("util");
const cloneInProcess = messaging.structuredClone;
export const platformMark = privateSymbols.transfer_mode_private_symbol;
const modeOf = (object: Internal): number => object[platformMark] ?? 0;

function describeKey(type: string, handle: unknown, keys: Internal): unknown {
  if (type === "secret") return [type, new keys.SecretKeyObject(handle).export()];
  const [Key, form] = type === "public" ? [keys.PublicKeyObject, "spki"] : [keys.PrivateKeyObject, "pkcs8"];
  return [type, new Key(handle).export({ type: form, format: "pem" })];
}

function reviveKey([type, data]: [string, unknown], keys: Internal): Internal {
  return (type === "secret" ? keys.createSecretKey : type === "public" ? keys.createPublicKey : keys.createPrivateKey)(
    data,
  );
}

const DESCRIPTIONS: Record<string, Description> = {
  KeyObject: {
    home: "internal/crypto/keys",
    matches: (object, keys) => keys.isKeyObject(object),
    describe: (key, keys) => describeKey(keys.getKeyObjectType(key), keys.getKeyObjectHandle(key), keys),
    revive: reviveKey,
  },
  CryptoKey: {
    home: "internal/crypto/keys",
    matches: (object, keys) => keys.isCryptoKey(object),
    describe: (key, keys) => [
      describeKey(keys.getCryptoKeyType(key), keys.getCryptoKeyHandle(key), keys),
      keys.getCryptoKeyAlgorithm(key),
      keys.getCryptoKeyExtractable(key),
      keys.getCryptoKeyUsages(key),
    ],
    revive: ([key, ...settings], keys) => reviveKey(key, keys).toCryptoKey(...settings),
  },
  X509Certificate: {
    home: "internal/crypto/x509",
    matches: (object, { X509Certificate }) => object instanceof X509Certificate,
    describe: (certificate) => certificate.toString(),
    revive: (pem, { X509Certificate }) => new X509Certificate(pem),
  },
  File: {
    home: "internal/file",
    matches: (object, { File }) => object instanceof File,
    describe: (file) => [bytesOf(file), file.name, { type: file.type, lastModified: file.lastModified }],
    revive: ([bytes, name, options], { File }) => new File([bytes], name, options),
  },
  Blob: {
    home: "internal/blob",
    matches: (object, { isBlob }) => isBlob(object),
    describe: (blob) => [bytesOf(blob), { type: blob.type }],
    revive: ([bytes, options], { Blob }) => new Blob([bytes], options),
  },
  SocketAddress: {
    home: "internal/socketaddress",
    matches: (object, { SocketAddress }) => SocketAddress.isSocketAddress(object),
    describe: (address) => address.toJSON(),
    revive: (fields, { SocketAddress }) => new SocketAddress(fields),
  },
  BlockList: {
    home: "internal/blocklist",
    matches: (object, { BlockList }) => BlockList.isBlockList(object),
    describe: (list) => list.toJSON(),
    revive(rules, { BlockList }) {
      const list = new BlockList();
      list.fromJSON(rules);
      return list;
    },
  },
};

/** Throws for one that is in a file. */
function bytesOf(blob: Internal): ArrayBuffer {
  blob[kClone]();
  return internal("internal/blob").getBlobDataSync(blob);
}

/** The classes that have no native parts, by the names that Node.js gives them. */
const PLAIN = /^internal\/(worker\/clone_dom_exception|abort_controller|webstreams\/\w+stream):\w+$/;
const UNLISTED = "Object that needs transfer was found in message but not listed in transferList";
const UNCLONEABLE = "Cannot clone object of unsupported type.";
const UNSUPPORTED = "Cannot transfer object of unsupported type.";

export interface TransferList {
  buffers?: ArrayBuffer[];
  ports?: PlatformObject[];
  others?: Set<object>;
}

/** Of the value that is being serialized. `copies` are those that Node.js has made for a `structuredClone`. */
let current: { others?: Set<object>; copies?: object[] } = {};

const refusal = (message: string): Error => new messaging.DOMException(message, "DataCloneError");

/** A string says why it cannot be cloned. */
export function serializeObject(object: Internal): [string, unknown] | string {
  if (current.others?.has(object)) {
    const { deserializeInfo, data } = object[kTransfer]();
    return [deserializeInfo, data];
  }
  if (isPort(object) || modeOf(object) === constants.kTransferable) throw refusal(UNLISTED);
  if (current.copies) return ["copy", current.copies.push(cloneInProcess(object, { transfer: [] })) - 1];
  // Marked by `markAsUncloneable`.
  if (object[platformMark] === 0) return UNCLONEABLE;
  for (const [name, { home, matches, describe }] of Object.entries(DESCRIPTIONS)) {
    if (isLoaded(home) && matches(object, internal(home))) return [name, describe(object, internal(home))];
  }
  const cloned = modeOf(object) & constants.kCloneable ? object[kClone]() : undefined;
  return PLAIN.test(cloned?.deserializeInfo) ? [cloned.deserializeInfo, cloned.data] : UNCLONEABLE;
}

/** The description comes from another context, which may have been taken over. */
export function deserializeObject([name, description]: [string, Internal]): object {
  if (name === "Buffer") return Object.setPrototypeOf(description, internal("buffer").Buffer.prototype);
  const copy = name === "copy" ? current.copies?.[description] : undefined;
  if (copy) return copy;
  const known = Object.hasOwn(DESCRIPTIONS, name) ? DESCRIPTIONS[name] : undefined;
  if (known) return known.revive(description, internal(known.home));
  if (!PLAIN.test(name)) throw refusal("A message holds an object of an unknown kind");
  const [home, constructorName] = name.split(":") as [string, string];
  const object = new (internal(home)[constructorName])();
  object[kDeserialize](description);
  return object;
}

function isTransferable(object: Internal): boolean {
  // Sockets and files belong to their process.
  return (modeOf(object) & constants.kTransferable) !== 0 && !("fd" in object) && !("_handle" in object);
}

export function splitTransferList(items: Internal[], source?: object): TransferList {
  const list = { buffers: [] as ArrayBuffer[], ports: [] as PlatformObject[], others: new Set<object>() };
  const seen = new Set<unknown>();
  // It grows by the ports that a stream travels on.
  for (const item of items) {
    if (typeof item !== "object" || item === null) throw refusal("Found invalid value in transferList.");
    const isBuffer = native.isArrayBuffer(item);
    if (seen.has(item)) throw refusal(`Transfer list contains duplicate ${native.constructorName(item)}`);
    seen.add(item);
    if (isMarkedAsUntransferable(item)) throw refusal(UNSUPPORTED);
    if (isBuffer) {
      list.buffers.push(item);
    } else if (isPort(item)) {
      if (item === source) throw refusal("Transfer list contains source port");
      if (!stateOf(item).isOpen) throw refusal("MessagePort in transfer list is already detached");
      list.ports.push(item);
    } else if (isTransferable(item)) {
      list.others.add(item);
      items.push(...item[kTransferList]());
    } else {
      throw refusal(modeOf(item) === 0 ? "Found invalid object in transferList." : UNSUPPORTED);
    }
  }
  return list;
}

/** Undefined if it is not iterable, or its iterator breaks the rules. */
function itemsOf(list: Internal): unknown[] | undefined {
  if (Array.isArray(list)) return [...list];
  const iterate = typeof list === "object" ? list?.[Symbol.iterator] : undefined;
  const iterator = typeof iterate === "function" ? iterate.call(list) : undefined;
  if (typeof iterator?.next !== "function") return undefined;
  for (const items = []; ; ) {
    const step = iterator.next();
    if (typeof step !== "object" || step === null) return undefined;
    if (step.done) return items;
    items.push(step.value);
  }
}

/** The second argument of `postMessage`: a list, or options that have one. */
export function itemsToTransfer(listOrOptions: Internal): unknown[] {
  const invalid = (what: string) =>
    Object.assign(new TypeError(`Optional ${what} argument must be an iterable`), { code: "ERR_INVALID_ARG_TYPE" });
  if (listOrOptions === undefined || listOrOptions === null) return [];
  if (typeof listOrOptions !== "object") throw invalid("transferList");
  const listed = itemsOf(listOrOptions);
  if (listed) return listed;
  const { transfer } = listOrOptions;
  const items = transfer === undefined ? [] : itemsOf(transfer);
  if (!items) throw invalid("options.transfer");
  return items;
}

export function whileSerializing<T>(state: typeof current, serialize: () => T): T {
  const outer = current;
  current = state;
  try {
    return serialize();
  } finally {
    current = outer;
  }
}

export function structuredClone(value: unknown, options?: { transfer: unknown[] }): unknown {
  const { buffers, ports, others }: TransferList = options?.transfer?.length
    ? splitTransferList([...options.transfer])
    : {};
  const copy = whileSerializing({ others, copies: [] }, () => native.clone(value, buffers, ports));
  for (const port of ports ?? []) noteDeparture(port);
  return copy;
}
