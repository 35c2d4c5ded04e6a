// https://webidl.spec.whatwg.org/#idl-DOMException
import { defineConstants, defineInterface, isObject, PlatformObject, toDomString } from "../webidl.ts";

/** Each legacy code's constant, and the name that has that code if one still does. */
const LEGACY_CODES = [
  ["INDEX_SIZE_ERR", "IndexSizeError"],
  ["DOMSTRING_SIZE_ERR"],
  ["HIERARCHY_REQUEST_ERR", "HierarchyRequestError"],
  ["WRONG_DOCUMENT_ERR", "WrongDocumentError"],
  ["INVALID_CHARACTER_ERR", "InvalidCharacterError"],
  ["NO_DATA_ALLOWED_ERR"],
  ["NO_MODIFICATION_ALLOWED_ERR", "NoModificationAllowedError"],
  ["NOT_FOUND_ERR", "NotFoundError"],
  ["NOT_SUPPORTED_ERR", "NotSupportedError"],
  ["INUSE_ATTRIBUTE_ERR", "InUseAttributeError"],
  ["INVALID_STATE_ERR", "InvalidStateError"],
  ["SYNTAX_ERR", "SyntaxError"],
  ["INVALID_MODIFICATION_ERR", "InvalidModificationError"],
  ["NAMESPACE_ERR", "NamespaceError"],
  ["INVALID_ACCESS_ERR", "InvalidAccessError"],
  ["VALIDATION_ERR"],
  ["TYPE_MISMATCH_ERR", "TypeMismatchError"],
  ["SECURITY_ERR", "SecurityError"],
  ["NETWORK_ERR", "NetworkError"],
  ["ABORT_ERR", "AbortError"],
  ["URL_MISMATCH_ERR", "URLMismatchError"],
  ["QUOTA_EXCEEDED_ERR", "QuotaExceededError"],
  ["TIMEOUT_ERR", "TimeoutError"],
  ["INVALID_NODE_TYPE_ERR", "InvalidNodeTypeError"],
  ["DATA_CLONE_ERR", "DataCloneError"],
] as const;

const { captureStackTrace } = Error;

export class DOMException extends PlatformObject {
  readonly #message: string;
  readonly #name: string;
  declare stack: string;

  constructor(message: unknown = "", name: unknown = "Error") {
    super();
    this.#message = toDomString(message);
    // Node.js also takes `{ name, cause }`.
    const options = isObject(name) && "name" in name ? name : undefined;
    this.#name = toDomString(options ? options.name : name);
    if (options && "cause" in options) Object.defineProperty(this, "cause", { value: options.cause, writable: true });
    captureStackTrace(this, new.target);
  }

  get name(): string {
    return this.#name;
  }

  get message(): string {
    return this.#message;
  }

  get code(): number {
    return LEGACY_CODES.findIndex((code) => code[1] === this.#name) + 1;
  }
}

defineInterface({ DOMException });
defineConstants(DOMException, Object.fromEntries(LEGACY_CODES.map(([constant], index) => [constant, index + 1])));
Object.setPrototypeOf(DOMException.prototype, Error.prototype);
