// A delay is a minimum. While one piece of code holds the stack, the loop runs nothing else.
const start = performance.now();
const elapsed = () => performance.now() - start;

setTimeout(() => console.log("the 10 ms timer fired, and had waited 200 ms or more:", elapsed() >= 200), 10);

console.log("blocking for 200 ms");
while (elapsed() < 200);
console.log("done blocking");
