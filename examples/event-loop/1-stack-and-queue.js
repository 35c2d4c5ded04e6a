// A callback never interrupts running code. It waits in a queue until the call stack is empty.
function inner() {
  console.log("2. inner runs at once, on top of outer");
}

function outer() {
  console.log("1. outer starts");
  setTimeout(() => console.log("5. a timer is a task, and waits for the loop"), 0);
  Promise.resolve().then(() => console.log("4. a promise's callback runs as soon as the stack is empty"));
  inner();
  console.log("3. outer returns");
}

outer();
