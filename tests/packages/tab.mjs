// A tab with workers, one of which its limit has to stop.
const start = (code, limits) => new Worker(URL.createObjectURL(new Blob([code])), { limits });

const spinner = start("for (;;);", { cpuMs: 50 });
spinner.onerror = (event) => event.preventDefault();
const squares = [1, 2, 3].map(
  (n) =>
    new Promise((resolve) => {
      const worker = start("onmessage = ({ data }) => postMessage(data * data)");
      worker.onmessage = ({ data }) => resolve(data);
      worker.postMessage(n);
    }),
);
console.log(`squares: ${await Promise.all(squares)}; the spinner: ${(await spinner.closed).reason}`);
