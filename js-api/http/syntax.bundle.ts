// What may stand in an HTTP message: https://www.rfc-editor.org/rfc/rfc9110#section-5
// All text from a script passes one of these before it is sent, so none can end a line or a field.

const TOKEN = /^[!#$%&'*+\-.^_`|~0-9A-Za-z]+$/;
const NOT_FIELD_TEXT = /[^\t\x20-\x7e\x80-\xff]/;

/** A method, or a field's name. */
export function isToken(text: string): boolean {
  return TOKEN.test(text);
}

/** A field's value, or a reason phrase. */
export function isFieldText(text: string): boolean {
  return !NOT_FIELD_TEXT.test(text);
}

function isWhitespace(code: number): boolean {
  return code === 0x20 || code === 0x09 || code === 0x0a || code === 0x0d;
}

/** https://fetch.spec.whatwg.org/#http-whitespace. A regular expression would take quadratic time. */
export function trimWhitespace(text: string): string {
  let start = 0;
  let end = text.length;
  while (start < end && isWhitespace(text.charCodeAt(start))) start++;
  while (start < end && isWhitespace(text.charCodeAt(end - 1))) end--;
  return text.slice(start, end);
}
