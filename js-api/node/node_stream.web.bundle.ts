// https://nodejs.org/api/webstreams.html: the global classes, under the name of a module.
import { defineLazy } from "../lazy/lazy.ts";

const web = {};
for (const name of Object.getOwnPropertyNames(globalThis)) {
  if (
    /^(Readable|Writable|Transform)\w*Stream|^(Text\w+|Compression|Decompression)Stream$|QueuingStrategy$/.test(name)
  ) {
    defineLazy(web, name, () => Reflect.get(globalThis, name));
  }
}

export default web;
