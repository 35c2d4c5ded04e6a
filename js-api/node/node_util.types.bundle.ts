// https://nodejs.org/api/util.html#utiltypes
import { native } from "../native.ts";

type Test = (value: unknown) => boolean;

const FROM_ENGINE = `ArgumentsObject ArrayBuffer AsyncFunction BigIntObject BooleanObject DataView Date External
  GeneratorFunction Map MapIterator ModuleNamespaceObject NativeError NumberObject Promise RegExp Set SetIterator
  SharedArrayBuffer StringObject SymbolObject TypedArray WeakMap WeakSet`;
const TYPED_ARRAYS = "BigInt64 BigUint64 Float16 Float32 Float64 Int8 Int16 Int32 Uint8 Uint8Clamped Uint16 Uint32";

const typedArrayPrototype = Object.getPrototypeOf(Uint8Array.prototype);
const generatorPrototype = Object.getPrototypeOf(function* () {}).prototype;
const engine = (name: string) => (native as unknown as Record<string, Test>)[`is${name}`] as Test;
const anyOf = (...names: string[]): Test => {
  const tests = names.map(engine);
  return (value) => tests.some((test) => test(value));
};

export const isAnyArrayBuffer = anyOf("ArrayBuffer", "SharedArrayBuffer");
export const isBoxedPrimitive = anyOf("NumberObject", "StringObject", "BooleanObject", "BigIntObject", "SymbolObject");

export const types: Record<string, Test> = {
  isAnyArrayBuffer,
  isArrayBufferView: ArrayBuffer.isView,
  isBoxedPrimitive,
  isGeneratorObject: (value) => Object.prototype.isPrototypeOf.call(generatorPrototype, value as object),
  isProxy: (value) => native.proxyDetails(value) !== undefined,
};
for (const name of FROM_ENGINE.split(/\s+/)) types[`is${name}`] = engine(name);
for (const name of TYPED_ARRAYS.split(" ")) {
  types[`is${name}Array`] = (value) => Reflect.get(typedArrayPrototype, Symbol.toStringTag, value) === `${name}Array`;
}

export default types;
