// As much of the suite's testharness.js as the cases of the runner need.
{
  const subtests = [];
  const file = { status: 0, message: null };
  let onResult;
  globalThis.add_result_callback = (callback) => (onResult = callback);
  globalThis.add_completion_callback = (callback) =>
    setTimeout(() => Promise.all(subtests).then(() => callback([], file)));
  addEventListener("error", ({ message }) => Object.assign(file, { status: 1, message }));

  async function run(body, name) {
    try {
      await body();
      onResult({ name, status: 0, message: null });
    } catch ({ message }) {
      onResult({ name, status: 1, message });
    }
  }
  globalThis.test = (body, name = META_TITLE) => subtests.push(run(body, name));
  globalThis.assert_equals = (actual, expected) => {
    if (actual !== expected) throw new Error(`${actual} is not ${expected}`);
  };
}
