// Answers each range with the number of primes in it.
function isPrime(n) {
  if (n < 4) return n > 1;
  if (n % 2 === 0 || n % 3 === 0) return false;
  for (let divisor = 5; divisor * divisor <= n; divisor += 6) {
    if (n % divisor === 0 || n % (divisor + 2) === 0) return false;
  }
  return true;
}

self.onmessage = ({ data: { from, to } }) => {
  let count = 0;
  for (let n = from; n < to; n++) if (isPrime(n)) count++;
  postMessage(count);
};
