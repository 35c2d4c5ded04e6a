const PAGE_BITS = 5;
const PAGE_SIZE = 1 << PAGE_BITS;

interface Page<T> {
  readonly slots: (T | undefined)[];
  used: number;
}

/**
 * A map from ids that are handed out in order. Neighbours share a page, so going through many of them
 * in about that order stays in the cache, where a hash table would miss it each time.
 */
export class IdTable<T> {
  readonly #pages = new Map<number, Page<T>>();

  get(id: number): T | undefined {
    return this.#pages.get(id >> PAGE_BITS)?.slots[id & (PAGE_SIZE - 1)];
  }

  /** `id` must be free. */
  add(id: number, value: T): void {
    let page = this.#pages.get(id >> PAGE_BITS);
    if (!page) {
      page = { slots: new Array(PAGE_SIZE), used: 0 };
      this.#pages.set(id >> PAGE_BITS, page);
    }
    page.slots[id & (PAGE_SIZE - 1)] = value;
    page.used++;
  }

  delete(id: number): boolean {
    const page = this.#pages.get(id >> PAGE_BITS);
    if (page?.slots[id & (PAGE_SIZE - 1)] === undefined) return false;
    page.slots[id & (PAGE_SIZE - 1)] = undefined;
    if (--page.used === 0) this.#pages.delete(id >> PAGE_BITS);
    return true;
  }
}
