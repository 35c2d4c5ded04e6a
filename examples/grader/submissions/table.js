export function fewestCoins(coins, amount) {
  const best = [0];
  for (let sum = 1; sum <= amount; sum++)
    best[sum] = 1 + Math.min(...coins.map((coin) => best[sum - coin] ?? Infinity));
  return Number.isFinite(best[amount]) ? best[amount] : null;
}
