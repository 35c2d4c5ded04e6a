// options: --allow-listen --allow-net=127.0.0.1
import { done, equal, ok, once, test, throws } from "../check.mjs";
import { serve } from "../net/servers.mjs";

const STREAM = { "content-type": "text/event-stream; charset=utf-8" };

await test("events arrive however the stream is cut and its lines end", async () => {
  const text =
    "\ufeffdata: é\r\ndata\r\n\r\n: note\revent: tick\rid: 7\rdata:  two\r\rdata: last\n\ndata: unfinished\n";
  for (const size of [1, 1000]) {
    const { url } = await serve(async (_request, response) => {
      response.writeHead(200, STREAM);
      for (let rest = Buffer.from(text); rest.length > 0; rest = rest.subarray(size)) {
        response.write(rest.subarray(0, size));
        await new Promise(setImmediate);
      }
      response.end();
    });
    const source = new EventSource(url);
    await once(source, "open");
    const seen = [];
    for (const type of ["message", "tick", "message"]) {
      const { data, lastEventId, origin } = await once(source, type);
      equal(origin, url);
      seen.push(data, lastEventId);
    }
    equal(seen, ["é\n", "", " two", "7", "last", "7"]);
    source.onmessage = () => ok(false);
    await once(source, "error");
    equal(source.readyState, EventSource.CONNECTING);
    source.close();
  }
});

await test("it connects again with the last id, until it is turned away", async () => {
  const ids = [];
  const { url } = await serve((request, response) => {
    if (ids.push(request.headers["last-event-id"]) === 3) response.writeHead(204).end();
    else response.writeHead(200, STREAM).end(`retry: 1\nid: ${ids.length}\ndata: a\n\nid: unfinished\n`);
  });
  const source = new EventSource(url);
  let event;
  while (source.readyState !== EventSource.CLOSED) event = await once(source, "error");
  equal(ids, [undefined, "1", "2"]);
  ok(event.message.includes("status 204"));
});

await test("no event follows close()", async () => {
  const hungUp = Promise.withResolvers();
  const { url } = await serve((_request, response) => {
    response.on("close", hungUp.resolve).writeHead(200, STREAM).write("data: 1\n\ndata: 2\n\n");
  });
  const source = new EventSource(url);
  const seen = [];
  source.onerror = source.onmessage = ({ data }) => source.close(seen.push(data));
  await hungUp.promise;
  equal(seen, ["1"]);
});

await test("another type or a bad URL is final", async () => {
  const source = new EventSource((await serve((_request, response) => response.end("data: 1\n\n"))).url);
  await once(source, "error");
  equal(source.readyState, EventSource.CLOSED);
  await throws(() => new EventSource("http://"), /SyntaxError/);
});

done();
