export function fewestCoins(coins, amount) {
  function search(rest) {
    if (rest <= 0) return rest === 0 ? 0 : Infinity;
    return 1 + Math.min(...coins.map((coin) => search(rest - coin)));
  }
  const best = search(amount);
  return Number.isFinite(best) ? best : null;
}
