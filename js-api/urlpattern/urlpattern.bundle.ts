// https://urlpattern.spec.whatwg.org/, as the urlpattern-polyfill package has it. See also bundler/amendments/.
import { URLPattern as Pattern } from "urlpattern-polyfill/urlpattern";
import { defineInterface, PlatformObject } from "../webidl.ts";

const COMPONENTS = ["protocol", "username", "password", "hostname", "port", "pathname", "search", "hash"];
const ATTRIBUTES = [...COMPONENTS, "hasRegExpGroups"];

/** A platform object around the package's, which would be cloned as an empty object. */
export class URLPattern extends PlatformObject {
  readonly #pattern: Pattern;

  constructor(...args: ConstructorParameters<typeof Pattern>) {
    super();
    this.#pattern = new Pattern(...args);
  }

  test(...args: Parameters<Pattern["test"]>): boolean {
    return this.#pattern.test(...args);
  }

  exec(...args: Parameters<Pattern["exec"]>): ReturnType<Pattern["exec"]> {
    return this.#pattern.exec(...args);
  }

  /** The package's types leave it out. */
  static compareComponent(component: string, left: URLPattern, right: URLPattern): number {
    return Reflect.get(Pattern, "compareComponent")(component, left.#pattern, right.#pattern);
  }

  static {
    for (const name of ATTRIBUTES) {
      Object.defineProperty(URLPattern.prototype, name, {
        configurable: true,
        get(this: URLPattern) {
          return Reflect.get(this.#pattern, name);
        },
      });
    }
  }
}

defineInterface({ URLPattern }, ATTRIBUTES);
