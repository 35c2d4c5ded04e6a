import { done, equal, ok, test, throws } from "../check.mjs";

const spanOf = ({ startTime, duration }) => [startTime, duration];

await test("a measure spans marks, times or a duration", async () => {
  performance.mark("a", { startTime: 1 });
  performance.mark("b", { startTime: 10 });
  performance.mark("a", { startTime: 4 });
  equal(spanOf(performance.measure("m", "a", "b")), [4, 6]);
  equal(spanOf(performance.measure("m", { end: "b", duration: 3 })), [7, 3]);
  equal(spanOf(performance.measure("m", { start: 2, duration: 3 })), [2, 3]);
  await throws(() => performance.measure("m", "c"), /SyntaxError.*"c"/);
  await throws(() => performance.measure("m", { duration: 3 }), /TypeError/);
});

await test("entries come in order of time, until they are cleared", async () => {
  equal(
    performance.getEntriesByType("mark").map(({ name }) => name),
    ["a", "a", "b"],
  );
  performance.clearMarks("a");
  performance.clearMeasures();
  equal(
    performance.getEntries().map(({ name }) => name),
    ["b"],
  );
  await throws(() => performance.measure("m", "a"), /SyntaxError/);
});

await test("an observer gets a task's entries together, with copies of their details", async () => {
  const detail = { n: 1 };
  const list = await new Promise((resolve) => {
    new PerformanceObserver(resolve).observe({ type: "mark", buffered: true });
    performance.mark("late", { startTime: 20, detail });
    performance.measure("unobserved");
  });
  const [first, late, ...rest] = list.getEntries();
  equal([first.name, late.detail, rest], ["b", detail, []]);
  ok(late instanceof PerformanceMark && late.detail !== detail);
});

done();
