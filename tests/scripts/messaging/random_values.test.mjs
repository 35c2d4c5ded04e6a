// Random values of every cloneable kind must come out of each way of cloning as they went in.
import { done, equal, once, startWorker, test } from "../check.mjs";
import { describe, generate } from "../random_values.mjs";

const echo = startWorker(() => {
  self.onmessage = ({ data }) => postMessage(data);
});
const { port1, port2 } = new MessageChannel();
port2.start();

async function through(sender, receiver, value) {
  sender.postMessage(value);
  return (await once(receiver, "message")).data;
}

const ways = {
  structuredClone,
  "a channel": (value) => through(port1, port2, value),
  "a worker and back": (value) => through(echo, echo, value),
};
const seeds = Number(process.argv[2] ?? 400);
for (const [way, clone] of Object.entries(ways)) {
  await test(`random values survive ${way}`, async () => {
    for (let seed = 1; seed <= seeds; seed++) {
      const expected = describe(generate(seed, false));
      const actual = describe(await clone(generate(seed, seed % 2 === 0)));
      for (const [i, line] of expected.entries()) equal({ seed, line: actual[i] }, { seed, line });
    }
  });
}

done();
