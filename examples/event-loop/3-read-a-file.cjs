// The read happens elsewhere, and the script goes on. The callback is queued when the bytes are there.
const { readFile } = require("node:fs");

readFile(__filename, "utf8", (error, text) => {
  if (error) throw error;
  console.log("3. the file has arrived, and starts with:", text.slice(0, 30));
});
console.log("1. the read has been asked for");
console.log("2. the script ends, but the loop waits for the read");
