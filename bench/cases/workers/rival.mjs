// Takes one lock again and again, until that has changed hands often enough.
const [LAST_HOLDER, HAND_OVERS] = [0, 1];

self.onmessage = async ({ data: { state, handOvers, self: id } }) => {
  while (Atomics.load(state, HAND_OVERS) < handOvers) {
    await navigator.locks.request("contested", () => {
      if (Atomics.exchange(state, LAST_HOLDER, id) !== id) Atomics.add(state, HAND_OVERS, 1);
    });
  }
  self.postMessage("done");
};
