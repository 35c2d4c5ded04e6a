// A program ends when nothing more can happen. While a server listens, something always can.
const { createServer } = require("node:http");

const server = createServer((request, response) => {
  console.log("a request for", request.url);
  response.end("hello\n");
  if (request.url === "/stop") server.close(() => console.log("closed: nothing is left, so the program ends"));
});

server.listen(0, "127.0.0.1", () => console.log(`listening until http://127.0.0.1:${server.address().port}/stop`));
console.log("the script has ended, and the program has not");
