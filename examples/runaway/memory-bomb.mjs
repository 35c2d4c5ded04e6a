// Hoards buffers, which lie outside the JavaScript heap, and ignores every failure.
const hoard = [];
for (;;) {
  try {
    hoard.push(new Uint8Array(1 << 20).fill(1));
  } catch {}
}
