// Buffer's `readDoubleLE`, `writeFloatBE` and so on. The npm package works out the bits by arithmetic.
import { invalidArgType, outOfRange } from "./node.bundle.ts";

const scratchBytes = new Uint8Array(8);
const scratch = new DataView(scratchBytes.buffer);

function checkOffset(bytes: Uint8Array, offset: number, size: number): void {
  if (bytes[offset] !== undefined && bytes[offset + size - 1] !== undefined && typeof offset === "number") return;
  if (typeof offset !== "number") throw invalidArgType("offset", "of type number", offset);
  throw outOfRange("offset", `an integer >= 0 and <= ${bytes.length - size}`, offset);
}

function methodsOf(type: string, size: 4 | 8, order: "LE" | "BE"): object {
  const isLittle = order === "LE";
  return {
    [`read${type}${order}`](this: Uint8Array, offset = 0): number {
      checkOffset(this, offset, size);
      for (let i = 0; i < size; i++) scratchBytes[i] = this[offset + i] as number;
      return size === 4 ? scratch.getFloat32(0, isLittle) : scratch.getFloat64(0, isLittle);
    },
    [`write${type}${order}`](this: Uint8Array, value: number, offset = 0): number {
      if (size === 4) scratch.setFloat32(0, value, isLittle);
      else scratch.setFloat64(0, value, isLittle);
      checkOffset(this, offset, size);
      for (let i = 0; i < size; i++) this[offset + i] = scratchBytes[i] as number;
      return offset + size;
    },
  };
}

export const floatMethods = {
  ...methodsOf("Float", 4, "LE"),
  ...methodsOf("Float", 4, "BE"),
  ...methodsOf("Double", 8, "LE"),
  ...methodsOf("Double", 8, "BE"),
};
