// Asks for a lock again before it lets go of it, so that two of these take strict turns.
const [LAST_HOLDER, HAND_OVERS] = [0, 1];

self.onmessage = ({ data: { state, handOvers, self: id } }) => {
  const takeTurn = () => {
    if (Atomics.exchange(state, LAST_HOLDER, id) !== id) Atomics.add(state, HAND_OVERS, 1);
    if (Atomics.load(state, HAND_OVERS) < handOvers) navigator.locks.request("contested", takeTurn);
    else self.postMessage("done");
  };
  navigator.locks.request("contested", takeTurn);
};
