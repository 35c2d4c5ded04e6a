// The listeners of one event target. Adding, finding and removing one takes constant time.

export interface Listener {
  /** A function, or an object with `handleEvent`. */
  callback: object;
  /** In a sandbox, the call of its host's that set the callback, and otherwise zero. */
  call: number;
  readonly capture: boolean;
  readonly once: boolean;
  readonly passive: boolean;
  /** It stands for an attribute such as `onmessage`. */
  readonly isHandler: boolean;
  removed: boolean;
  onRemoved: (() => void) | undefined;
}

/** Told of each change in the number of listeners of a type. */
type Observer = (target: never, type: string, isHandler: boolean) => void;

/** Those of one type and phase. */
interface List {
  /** Only ever appended to or replaced, so a dispatch can go through it as it was. It may hold removed ones. */
  items: Listener[];
  liveCount: number;
  handler: Listener | undefined;
  byCallback: Map<unknown, Listener> | undefined;
}

const NONE: readonly Listener[] = [];

export class Listeners {
  readonly #bubbling = new Map<string, List>();
  #capturing: Map<string, List> | undefined;
  /** The bubbling list that was last dispatched to. Most targets get one type of event again and again. */
  #recentType: string | undefined;
  #recent: List | undefined;
  observer: Observer | undefined = undefined;

  constructor(readonly target: object) {}

  #lists(capture: boolean): Map<string, List> {
    if (!capture) return this.#bubbling;
    this.#capturing ??= new Map();
    return this.#capturing;
  }

  get mayCapture(): boolean {
    return this.#capturing !== undefined;
  }

  of(type: string, capture: boolean): readonly Listener[] {
    if (capture) return this.#capturing?.get(type)?.items ?? NONE;
    if (type !== this.#recentType || !this.#recent) {
      this.#recentType = type;
      this.#recent = this.#bubbling.get(type);
    }
    return this.#recent?.items ?? NONE;
  }

  has(type: string): boolean {
    return this.#bubbling.has(type) || this.#capturing?.has(type) === true;
  }

  find(type: string, callback: unknown, capture: boolean): Listener | undefined {
    return this.#lists(capture).get(type)?.byCallback?.get(callback);
  }

  handler(type: string): Listener | undefined {
    return this.#bubbling.get(type)?.handler;
  }

  add(type: string, listener: Listener): void {
    const lists = this.#lists(listener.capture);
    const list = lists.get(type) ?? { items: [], liveCount: 0, handler: undefined, byCallback: undefined };
    if (list.liveCount++ === 0) lists.set(type, list);
    list.items.push(listener);
    if (listener.isHandler) list.handler = listener;
    else list.byCallback = (list.byCallback ?? new Map()).set(listener.callback, listener);
    this.observer?.(this.target as never, type, listener.isHandler);
  }

  remove(type: string, listener: Listener): void {
    listener.removed = true;
    listener.onRemoved?.();
    const lists = this.#lists(listener.capture);
    const list = lists.get(type) as List;
    if (listener.isHandler) list.handler = undefined;
    else list.byCallback?.delete(listener.callback);
    this.#recent = undefined;
    if (--list.liveCount === 0) lists.delete(type);
    else if (list.items.length > 2 * list.liveCount) list.items = list.items.filter(({ removed }) => !removed);
    this.observer?.(this.target as never, type, false);
  }
}
