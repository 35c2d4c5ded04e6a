// Posts messages that nobody reads. They pile up outside its own heap.
globalThis.channel = new MessageChannel();
const text = "x".repeat(10_000);
for (;;) channel.port1.postMessage(text);
