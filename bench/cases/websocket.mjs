// A WebSocket to the runner's server, which sends back what it gets.
import { origin } from "../generated/origin.mjs";
import { expect, nextMessage, report, reportTime, timeSteps } from "./support.mjs";

const socket = new WebSocket(origin.replace("http", "ws"));
socket.binaryType = "arraybuffer";
await new Promise((resolve) => {
  socket.onopen = resolve;
});

const TEXT = "x".repeat(100);

async function roundTrip(data) {
  const reply = nextMessage(socket);
  socket.send(data);
  const echo = await reply;
  expect((echo.length ?? echo.byteLength) === data.length);
}

function burst() {
  return new Promise((resolve) => {
    let left = 1000;
    socket.onmessage = ({ data }) => {
      expect(data === TEXT);
      if (--left === 0) resolve();
    };
    for (let i = 0; i < 1000; i++) socket.send(TEXT);
  });
}

reportTime("WebSocket round trip, 100 bytes", await timeSteps(() => roundTrip(TEXT)), "µs");
report("WebSocket, 1,000 messages at a time", 1_000_000 / (await timeSteps(burst)), "messages/s");
const large = new Uint8Array(2 ** 20);
reportTime("WebSocket round trip, 1 MB", await timeSteps(() => roundTrip(large)), "µs");
socket.close();
