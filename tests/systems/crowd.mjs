// Starts workers until one cannot be had or there are enough, and says which.
const source = URL.createObjectURL(new Blob(["onmessage = () => {}; postMessage(0)"]));
const workers = [];
let failure;
while (!failure && workers.length < 100) {
  const worker = new Worker(source);
  workers.push(worker);
  failure = await new Promise((resolve) => {
    worker.onmessage = () => resolve(undefined);
    worker.onerror = (event) => {
      event.preventDefault();
      resolve(event.message);
    };
  });
}
console.log(failure ?? `${workers.length} workers`);
for (const worker of workers) worker.terminate();
