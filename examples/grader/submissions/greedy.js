export function fewestCoins(coins, amount) {
  let count = 0;
  let rest = amount;
  for (const coin of coins.toSorted((a, b) => b - a)) {
    count += Math.floor(rest / coin);
    rest %= coin;
  }
  if (rest > 0) throw new RangeError(`${rest} is left over`);
  return count;
}
