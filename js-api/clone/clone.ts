// https://html.spec.whatwg.org/multipage/structured-data.html
import { DOMException } from "../errors/dom_exception.ts";
import { loadBundle } from "../lazy/lazy.ts";
import { isPort } from "../messaging/message_port.ts";
import { native, type PlatformObject } from "../native.ts";
import { isIterable, isObject, requireArguments, toDictionary, toSequence } from "../webidl.ts";
import { arrive, Departure, type Departures, depart, departureOf, type Transferable } from "./departures.ts";

export interface TransferList {
  readonly buffers?: ArrayBuffer[];
  /** After the script's own may come `CARRIERS_FOLLOW`, and those of the departures. */
  readonly ports?: PlatformObject[];
  /** If there are any, the value must be serialized inside `depart`. */
  readonly departures?: Departures;
}

/** How a platform object is cloned: `describe` gives a value that V8 can serialize, and `revive` takes a copy of that. */
interface Serializable<T, Description> {
  type: abstract new (...args: never[]) => T;
  describe(object: T): Description;
  revive(description: Description): T;
}

const CARRIERS_FOLLOW = null as never;
const NOTHING: TransferList = { buffers: undefined, ports: undefined, departures: undefined };
const serializables = new Map<string, Serializable<object, unknown>>();
const transferables = new Map<string, Transferable<object>>();
const namesByPrototype = new Map<object, string>();

/** The bundles that define serializables and transferables, since such an object may arrive before anything has loaded its class. */
const homes = new Map<string, string>([["Buffer", "node_buffer"]]);

export function declareSerializables(bundle: string, names: string[]): void {
  for (const name of names) homes.set(name, bundle);
}

/** Lets the instances of a class that extends PlatformObject be cloned. */
export function defineSerializable<T extends object, Description>(
  name: string,
  steps: Serializable<T, Description>,
): void {
  serializables.set(name, steps as Serializable<object, unknown>);
  namesByPrototype.set(steps.type.prototype, name);
}

/** Lets the instances of a class that extends PlatformObject be sent in a transfer list. */
export function defineTransferable<T extends object>(name: string, steps: Transferable<T>): void {
  transferables.set(name, steps);
  defineSerializable(name, {
    type: steps.type,
    describe: (object) => (departureOf(object) as Departure).farPorts,
    revive: (ports) => arrive(steps, ports),
  });
}

/** The name of the nearest class that the object belongs to, of those that can be cloned or transferred. */
function nameOf(object: object): string | undefined {
  const prototype = Object.getPrototypeOf(object);
  return prototype === null ? undefined : (namesByPrototype.get(prototype) ?? nameOf(prototype));
}

function refusal(message: string): DOMException {
  return new DOMException(message, "DataCloneError");
}

const unlisted = (name: string) => `A ${name} cannot be cloned, but it can be sent in the transfer list`;

/** A string says why it cannot be cloned. */
export function serializeObject(object: object): [string, unknown] | string {
  const name = nameOf(object);
  if (name === undefined)
    return isPort(object) ? unlisted("MessagePort") : `${native.constructorName(object)} objects cannot be cloned`;
  if (transferables.has(name) && !departureOf(object)) return unlisted(name);
  return [name, serializables.get(name)?.describe(object)];
}

/** The description comes from another context, which may have been taken over. */
export function deserializeObject([name, description]: [string, unknown]): object {
  const home = homes.get(name);
  if (home) loadBundle(home);
  const steps = serializables.get(name);
  if (!steps) throw refusal("A message holds an object of an unknown kind");
  return steps.revive(description);
}

function toDeparture(object: object, list: object[]): Departure {
  const name = native.constructorName(object);
  const steps = transferables.get(nameOf(object) ?? "");
  if (!steps) throw refusal(`${name} objects cannot be transferred, only ArrayBuffers, MessagePorts and streams`);
  const obstacle = steps.obstacle(object, list);
  if (obstacle) throw refusal(`A ${name} cannot be transferred: ${obstacle}`);
  return new Departure(object, steps);
}

function splitTransferList(list: unknown): TransferList {
  const items = toSequence(list, "The transfer list");
  if (items.length === 0) return NOTHING;
  if (!items.every(isObject)) throw new TypeError("The transfer list can hold only objects");
  if (items.length > 1 && new Set(items).size < items.length) throw refusal("The transfer list holds an object twice");
  const buffers: ArrayBuffer[] = [];
  const ports: PlatformObject[] = [];
  let departures: Map<object, Departure> | undefined;
  for (const item of items) {
    if (native.isArrayBuffer(item)) buffers.push(item);
    else if (isPort(item)) ports.push(item);
    else {
      departures ??= new Map();
      departures.set(item, toDeparture(item, items));
    }
  }
  if (departures) {
    ports.push(CARRIERS_FOLLOW);
    for (const { farPorts } of departures.values()) ports.push(...farPorts);
  }
  return { buffers, ports, departures };
}

function transferListIn(options: unknown): TransferList {
  const { transfer } = toDictionary(options, "The options");
  return transfer === undefined ? NOTHING : splitTransferList(transfer);
}

/** The second argument of `postMessage`: a list, or options that have one. */
export function toTransferList(listOrOptions: unknown): TransferList {
  if (listOrOptions === undefined) return NOTHING;
  return isIterable(listOrOptions) ? splitTransferList(listOrOptions) : transferListIn(listOrOptions);
}

export function structuredClone<T>(value: T, options: unknown = undefined): T {
  requireArguments(arguments.length, 1, "structuredClone");
  const { buffers, ports, departures } = transferListIn(options);
  return departures
    ? (depart(departures, native.clone, value, buffers, ports) as T)
    : native.clone(value, buffers, ports);
}

defineSerializable("DOMException", {
  type: DOMException,
  describe: ({ message, name, stack }) => ({ message, name, stack: `${stack}` }),
  revive: ({ message, name, stack }) => Object.assign(new DOMException(message, name), { stack }),
});
