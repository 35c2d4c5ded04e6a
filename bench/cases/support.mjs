// What the cases share. Each case runs unchanged on every runtime.
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const startWorker = (name) => new Worker(new URL(`workers/${name}.mjs`, import.meta.url), { type: "module" });

export function nextMessage(port) {
  return new Promise((resolve) => {
    port.onmessage = (event) => resolve(event.data);
  });
}

export function request(port, message, transfer = []) {
  const reply = nextMessage(port);
  port.postMessage(message, transfer);
  return reply;
}

export function percentile(values, percent) {
  return values.toSorted((a, b) => a - b)[Math.round(((values.length - 1) * percent) / 100)];
}

export function expect(condition) {
  if (!condition) throw new Error("a benchmark got a wrong result");
}

/** Mean milliseconds for one step, over about `budgetMs` that follow a warm-up. */
export async function timeSteps(step, budgetMs = 400) {
  let mean = 0;
  for (const ms of [budgetMs / 4, budgetMs]) {
    const start = performance.now();
    let steps = 0;
    do await step(steps++);
    while (performance.now() - start < ms);
    mean = (performance.now() - start) / steps;
  }
  return mean;
}

/** Median milliseconds for a step that follows a pause of 2 ms, by when nobody is still spinning. */
export async function timeAfterPauses(step) {
  const times = [];
  for (let steps = 0; steps < 400; steps++) {
    await sleep(2);
    const start = performance.now();
    await step(steps);
    times.push(performance.now() - start);
  }
  return percentile(times.slice(100), 50);
}

/** As `timeSteps`, for a synchronous call that is too short to time alone. It returns whether its result was right. */
export async function timeCalls(call) {
  const step = () => {
    for (let i = 0; i < 100; i++) expect(call(i));
  };
  return (await timeSteps(step, 200)) / 100;
}

/** Prints a figure for the runner. A unit that ends in "/s" is better when higher. */
export function report(name, value, unit) {
  console.log(JSON.stringify({ name, value, unit }));
}

export function reportTime(name, ms, unit) {
  report(name, unit === "µs" ? ms * 1000 : ms, unit);
}
