// One turn of the loop is timers, poll (I/O), check (immediates) and close. Ticks and promises follow each callback.
// The lines below are asked for in the opposite order.
const { connect, createServer } = require("node:net");

const server = createServer((socket) => {
  console.log("poll: a connection has arrived");
  setTimeout(() => console.log("timers: at the start of a later turn"), 0);
  socket.destroy().on("close", () => console.log("close: the socket is gone"));
  setImmediate(() => console.log("check: an immediate"));
  Promise.resolve().then(() => console.log("  then promises"));
  process.nextTick(() => console.log("  ticks come first"));
  server.close();
});

server.listen(0, "127.0.0.1", () => connect(server.address().port, "127.0.0.1").resume());
