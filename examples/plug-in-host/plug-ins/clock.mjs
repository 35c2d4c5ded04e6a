// It ticks between requests, and streams the next three ticks to each.
const clock = new EventTarget();
setInterval(() => clock.dispatchEvent(new Event("tick")), 20);

async function* ticks() {
  for (let n = 1; n <= 3; n++) {
    await new Promise((resolve) => clock.addEventListener("tick", resolve, { once: true }));
    yield new TextEncoder().encode(`data: ${n}\n\n`);
  }
}

export default {
  fetch: () => new Response(ReadableStream.from(ticks()), { headers: { "content-type": "text/event-stream" } }),
};
