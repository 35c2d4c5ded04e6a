// Hoards arrays, on the JavaScript heap.
const hoard = [];
for (;;) hoard.push(new Array(100_000).fill(0.5));
