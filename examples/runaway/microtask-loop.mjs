// Each callback returns at once, but microtasks run until none is left, so the loop never turns.
function again() {
  queueMicrotask(again);
}
again();
