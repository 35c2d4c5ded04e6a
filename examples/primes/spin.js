// Never returns to its event loop. Only a limit ends it.
function spinForever() {
  for (;;);
}

console.log("spinning");
spinForever();
