import { useLayoutEffect } from "preact/hooks";

/** By `KeyboardEvent.key`. A named key has "Shift+" in front while that is held. */
export type Keys = Record<string, () => void>;

/** Whether the element that has the focus does something of its own with the key. */
function isTaken({ target, key }: KeyboardEvent): boolean {
  if (!(target instanceof Element)) return false;
  if (key === " ") return target.matches("button, summary, [type=checkbox], select");
  return (key === "ArrowUp" || key === "ArrowDown") && target.matches("select, .scrolls");
}

export function useKeys(keys: Keys): void {
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (event.ctrlKey || event.metaKey || event.altKey || isTaken(event)) return;
      const { key, shiftKey } = event;
      const act = keys[key.length === 1 ? key.toLowerCase() : shiftKey ? `Shift+${key}` : key];
      if (!act) return;
      event.preventDefault();
      act();
    };
    document.addEventListener("keydown", onKey);
    return () => document.removeEventListener("keydown", onKey);
  });
}
