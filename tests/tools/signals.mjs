// Lets a case's shell tell a running script to go on, by making an empty module beside it.
let tries = 0;

/** Takes a few milliseconds, so that it can be polled. */
export async function isThere(name) {
  await new Promise((resolve) => setTimeout(resolve, 5));
  // A URL that has failed once would fail for ever.
  return import(`./${name}?${tries++}`).then(
    () => true,
    () => false,
  );
}

export async function waitFor(name) {
  while (!(await isThere(name)));
}
