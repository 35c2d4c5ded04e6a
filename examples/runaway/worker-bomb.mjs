// Each context starts two copies of itself, and another two every 10 ms, however many are refused.
function multiply() {
  for (let i = 0; i < 2; i++) {
    new Worker(new URL(import.meta.url), { type: "module" }).onerror = (event) => event.preventDefault();
  }
}
multiply();
setInterval(multiply, 10);
