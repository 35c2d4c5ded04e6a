// https://html.spec.whatwg.org/multipage/webappapis.html#atob
import { DOMException } from "../errors/dom_exception.ts";
import { native } from "../native.ts";
import { requireArguments, toDomString } from "../webidl.ts";

declare module "../native.ts" {
  interface Native {
    latin1ToBase64(text: string): string | undefined;
    base64ToLatin1(text: string): string | undefined;
  }
}

function refuse(why: string): never {
  throw new DOMException(why, "InvalidCharacterError");
}

export function btoa(data: unknown): string {
  requireArguments(arguments.length, 1, "btoa");
  return native.latin1ToBase64(toDomString(data)) ?? refuse("btoa takes only characters up to U+00FF");
}

export function atob(data: unknown): string {
  requireArguments(arguments.length, 1, "atob");
  return native.base64ToLatin1(toDomString(data)) ?? refuse("The string is not valid base64");
}
