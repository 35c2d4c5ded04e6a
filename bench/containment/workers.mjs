export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function startWorker(code, limits = {}) {
  const worker = new Worker(`data:text/javascript,${encodeURIComponent(code)}`, { limits });
  worker.onerror = (event) => event.preventDefault();
  return worker;
}

export const startEcho = () => startWorker("onmessage = ({ data }) => postMessage(data);");

export function roundTrip(worker) {
  return new Promise((resolve) => {
    worker.onmessage = resolve;
    worker.postMessage("hello");
  });
}
