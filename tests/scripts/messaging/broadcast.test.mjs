import { done, equal, ok, once, range, receive, startWorker, test, throws } from "../check.mjs";

await test("all but the sender hear, oldest first, and each gets its own copy", async () => {
  const channels = range(4).map(() => new BroadcastChannel("order"));
  const heard = [];
  for (const [i, channel] of channels.entries()) channel.onmessage = ({ data }) => heard.push(`${i}:${data.pop()}`);
  new BroadcastChannel("other").onmessage = () => heard.push("another name");
  channels[1].postMessage(["a"]);
  channels[0].postMessage(["b"]);
  await receive(channels[3], 2);
  equal(heard, ["0:a", "2:a", "3:a", "1:b", "2:b", "3:b"]);
});

await test("a channel hears nothing from before it opened or after it closed", async () => {
  const [sender, closing, staying] = range(3).map(() => new BroadcastChannel("span"));
  const heard = [];
  closing.onmessage = () => heard.push("closed");
  sender.postMessage(1);
  new BroadcastChannel("span").onmessage = () => heard.push("late");
  closing.close();
  sender.close();
  await receive(staying, 1);
  // A context's own broadcasts are delivered in the order of their posting.
  const last = new BroadcastChannel("after the span");
  new BroadcastChannel("after the span").postMessage(2);
  await receive(last, 1);
  equal(heard, []);
});

await test("a late channel does not hear what a worker posted before it opened", async () => {
  const early = new BroadcastChannel("late");
  const posted = new Int32Array(new SharedArrayBuffer(4));
  const worker = startWorker(() => {
    self.onmessage = ({ data: posted }) => {
      new BroadcastChannel("late").postMessage(Atomics.load(posted, 0) === 0 ? "old" : "new");
      Atomics.store(posted, 0, 1);
      Atomics.notify(posted, 0);
    };
  });
  worker.postMessage(posted);
  Atomics.wait(posted, 0, 0);
  const late = new BroadcastChannel("late");
  worker.postMessage(posted);
  equal(await Promise.all([receive(early, 2), receive(late, 1)]), [["old", "new"], ["new"]]);
});

await test("mistakes throw", async () => {
  const channel = new BroadcastChannel(7);
  equal(channel.name, "7");
  await throws(() => channel.postMessage(() => {}), /^DataCloneError/);
  await throws(() => channel.postMessage(new MessageChannel().port1), /^DataCloneError/);
  channel.close();
  channel.close();
  await throws(() => channel.postMessage(1), /^InvalidStateError/);
  await throws(() => new BroadcastChannel(), /^TypeError/);
  await throws(() => new BroadcastChannel("x".repeat(20_000)), /^RangeError.*16384/);
});

await test("names that differ only in a lone surrogate are apart", async () => {
  const heard = receive(new BroadcastChannel("\ud800"), 1);
  new BroadcastChannel("\ud801").postMessage("wrong");
  startWorker(() => new BroadcastChannel("\ud800").postMessage("right"));
  equal(await heard, ["right"]);
});

await test("every worker hears every message in order, with large ones and shared memory", async () => {
  const workers = range(5).map(() =>
    startWorker(() => {
      const heard = [];
      new BroadcastChannel("all").onmessage = ({ data }) => {
        if (!(data instanceof Int32Array)) return heard.push(data.length);
        Atomics.add(data, 0, 1);
        postMessage(heard);
      };
      postMessage("listening");
    }),
  );
  await Promise.all(workers.map((worker) => once(worker, "message")));
  const lengths = [...range(300), 2_000_000, 1];
  const counter = new Int32Array(new SharedArrayBuffer(4));
  const channel = new BroadcastChannel("all");
  for (const length of lengths) channel.postMessage("x".repeat(length));
  channel.postMessage(counter);
  channel.close();
  for (const [heard] of await Promise.all(workers.map((worker) => receive(worker, 1)))) equal(heard, lengths);
  equal(counter[0], 5);
});

await test("a name can be opened again after its last channel has closed", async () => {
  for (const _ of range(100)) new BroadcastChannel("again").close();
  const heard = receive(new BroadcastChannel("again"), 1);
  startWorker(() => new BroadcastChannel("again").postMessage("heard"));
  equal(await heard, ["heard"]);
});

await test("a broadcast outlives its sender", async () => {
  const [first, second] = range(2).map(() => receive(new BroadcastChannel("last"), 1));
  startWorker(() => {
    new BroadcastChannel("last").postMessage({ last: "words" });
    process.exit(0);
  });
  equal(await first, [{ last: "words" }]);
  ok((await first)[0] !== (await second)[0]);
});

await test("all hear many speakers in one order, in which an answer follows its question", async () => {
  const SPEAKERS = 10;
  const workers = range(SPEAKERS).map((i) =>
    startWorker(
      () => {
        const channel = new BroadcastChannel("many");
        const heard = [];
        let [said, asked] = [0, 0];
        // Some are too large for a lane, and all together fill it.
        const say = (answers) =>
          channel.postMessage([`${self.name}:${said++}`, answers, "x".repeat(said % 97 ? 150 : 40_000)]);
        channel.onmessage = ({ data: [name, answers] }) => {
          heard.push([name, answers]);
          if (!answers && ++asked % 100 === 0) say(name);
          if (heard.length === 9 * (300 + 27)) postMessage(heard);
        };
        self.onmessage = () => {
          for (let i = 0; i < 300; i++) say();
        };
        postMessage("listening");
      },
      { name: `${i}` },
    ),
  );
  await Promise.all(workers.map((worker) => once(worker, "message")));
  for (const worker of workers) worker.postMessage("speak");
  const logs = await Promise.all(workers.map(async (worker) => (await receive(worker, 1))[0]));
  const ofOthers = (log, ...speakers) => log.filter(([name]) => !speakers.includes(Number.parseInt(name, 10)));
  for (const [i, log] of logs.entries()) {
    equal(ofOthers(log, 0), ofOthers(logs[0], i));
    const [next, seen] = [range(SPEAKERS).fill(0), new Set()];
    for (const [name, answers] of log) {
      const [speaker, serial] = name.split(":").map(Number);
      equal(serial, next[speaker]++);
      ok(!answers || answers.startsWith(`${i}:`) || seen.has(answers), "an answer came before its question");
      seen.add(name);
    }
  }
  for (const worker of workers) worker.terminate();
});

await test("a stream of broadcasts outlives its sender, and is heard while that spins", async () => {
  for (const ending of ["process.exit(0)", "for (;;);"]) {
    const heard = receive(new BroadcastChannel(ending), 3000);
    const worker = new Worker(`data:,const channel = new BroadcastChannel("${ending}");
      for (let i = 0; i < 3000; i++) channel.postMessage(i); ${ending}`);
    equal(await heard, range(3000));
    worker.terminate();
  }
});

done();
