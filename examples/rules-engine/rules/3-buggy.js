// Counts an amount down in steps of 10, which never ends for one that is no multiple of that.
export function check({ amount }) {
  while (amount !== 0) amount -= 10;
}
