// Node's classes are plain functions. Scripts call them without `new`, and inherit with `Class.call(this)`.

type Class = new (...args: never[]) => object;

/** The `this` of such a call, until the first constructor of the chain takes it. */
let heir: object | undefined;

/** What a callable class extends in place of `base`. It passes the heir up as `this`, which so gets the private fields. */
export function adopting<Base extends Class>(base: Base): Base {
  function Root(this: object, ...args: unknown[]): object {
    const self = heir ?? this;
    heir = undefined;
    Reflect.apply(base, self, args);
    return self;
  }
  Root.prototype = base.prototype;
  return Object.setPrototypeOf(Root, base);
}

/** `type` must descend from an `adopting` base. */
export function callable<Type extends Class>(type: Type): Type {
  const proxy = new Proxy(type, {
    apply(_type, receiver, args) {
      heir = receiver instanceof type ? receiver : undefined;
      try {
        return Reflect.construct(type, args);
      } finally {
        heir = undefined;
      }
    },
  });
  Object.defineProperty(type.prototype, "constructor", { value: proxy });
  return proxy;
}
