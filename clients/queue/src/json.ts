/** What `value` is, if JSON has no such thing. */
function foreignKind(value: unknown): string | undefined {
  if (typeof value === "number") return Number.isFinite(value) ? undefined : String(value);
  if (typeof value === "bigint") return "a BigInt";
  if (typeof value !== "object") return value === undefined ? "undefined" : undefined;
  if (value === null || Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype) return undefined;
  return `an instance of ${Object.getPrototypeOf(value).constructor.name}`;
}

function describePath(path: (string | number)[]): string {
  const steps = path.map((key) => (/^[a-z_$][\w$]*$/i.test(`${key}`) ? `.${key}` : `[${JSON.stringify(key)}]`));
  return `value${steps.join("")}`.slice(0, 200);
}

/**
 * Throws unless JSON can hold `root`, a structured clone, in `maxBytes`. BullMQ would call JSON.stringify, which turns
 * a Map into {} and NaN into null, and takes for ever over a few arrays that each hold the next one twice.
 */
export function checkJson(root: unknown, maxBytes: number): void {
  const path: (string | number)[] = [];
  const ancestors = new Set<object>();
  let bytes = 0;

  function refuse(what: string): never {
    throw new TypeError(`a job's result must be JSON, and ${describePath(path)} is ${what}`);
  }

  function count(more: number): void {
    bytes += more;
    if (bytes > maxBytes) throw new RangeError(`the value is over ${maxBytes} bytes as JSON (limits.valueBytes)`);
  }

  const countLeaf = (leaf: unknown) => count(Buffer.byteLength(JSON.stringify(leaf)));

  function visitMember(key: string | number, member: unknown): void {
    count(1); // A comma, or the closing bracket.
    path.push(key);
    visit(member);
    path.pop();
  }

  function visit(value: unknown): void {
    const kind = foreignKind(value);
    if (kind) refuse(kind);
    if (typeof value !== "object" || value === null) {
      countLeaf(value);
      return;
    }
    if (ancestors.has(value)) refuse("a cycle");
    ancestors.add(value);
    const entries = Array.isArray(value) ? undefined : Object.entries(value);
    count((entries ?? (value as unknown[])).length === 0 ? 2 : 1);
    if (Array.isArray(value)) {
      for (let i = 0; i < value.length; i++) visitMember(i, value[i]);
      if (Object.keys(value).length > value.length) refuse("an array with named properties");
    }
    for (const [key, member] of entries ?? []) {
      // A property that JSON leaves out still reads as undefined. It is counted, to bound this walk.
      countLeaf(key);
      count(1);
      if (member !== undefined) visitMember(key, member);
    }
    ancestors.delete(value);
  }

  if (root !== undefined) visit(root);
}
