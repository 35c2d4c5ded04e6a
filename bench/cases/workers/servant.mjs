// Does what each message says. Messages without an order are counted.
let counted = 0;

const orders = {
  count: () => self.postMessage(counted),
  send({ messages }) {
    for (let id = 0; id < messages; id++) self.postMessage({ id, kind: "tick" });
  },
  answerOn({ port, id }) {
    port.postMessage(id);
    port.close();
  },
  listen({ name }) {
    const channel = new BroadcastChannel(name);
    channel.onmessage = ({ data }) => (data === "count" ? orders.count() : counted++);
    self.postMessage("listening");
  },
  volley({ cells }) {
    self.postMessage("ready");
    for (let turn = 1; ; turn += 2) {
      // The last turn's notify may come late, and wake this one.
      while (Atomics.load(cells, 0) === turn - 1) Atomics.wait(cells, 0, turn - 1);
      if (Atomics.compareExchange(cells, 0, turn, turn + 1) !== turn) return;
      Atomics.notify(cells, 0);
    }
  },
};

self.onmessage = ({ data }) => (data.order ? orders[data.order](data) : counted++);
