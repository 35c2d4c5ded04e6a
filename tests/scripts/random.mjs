/** Choices that depend on the seed alone. */
export function seeded(seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  const below = (bound) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.floor(((state >>> 0) / 2 ** 32) * bound);
  };
  return { below, pick: (list) => list[below(list.length)], oneIn: (n) => below(n) === 0 };
}
