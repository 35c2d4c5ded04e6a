@0x825439c710bfc0c8;
# What a context may ask of its supervisor. Calls go one way only, and no capability but the
# bootstrap one ever crosses: ports and memory are numbers in a table that the supervisor keeps for
# each context, as the kernel does for descriptors. See docs/architecture.md.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bulkhead::wire");
$Cxx.allowCancellation;

using Limits = import "../vocabulary.capnp".Limits;

using PortId = UInt64;
# Odd ids are chosen by the context and even ones by the supervisor, so neither waits for the other.

using MemoryId = UInt64;

const ownerPort :PortId = 0;
# A worker's end of the channel to its `Worker` object.

interface Supervisor {
  ready @0 (receipt :UInt64) -> (job :Job, receipt :UInt64);
  # The context is sealed. Returns when there is a script for it. For a sandbox or template, its
  # channel's memory and doorbell travel beside the reply, as for `Opened`.

  readCode @1 (paths :List(Text)) -> (files :List(Code));
  # Answers the first paths only, if all of them would make too large a reply. After a NUL, a path
  # may have an ending to add if the name before it is no file that may be read.

  readMoreCode @29 () -> (piece :Data);
  # The next piece of the last file that had `bytesLeft`.

  flushOutput @2 (wait :Bool);
  # Has the output ring read. With `wait`, returns once it has been.

  idle @3 ();
  # Answers `Vitals::kTellWhenIdle`.

  collected @4 ();
  # Answers `Vitals::kCollect`.

  reserve @5 (bytes :UInt64, collected :Bool) -> (verdict :Verdict, allowance :UInt64);
  # Asks before allocating. `allowance` is how much more may follow without asking.

  spawn @6 (port :PortId, script :Script, limits :Limits, permissions :Narrowing) -> (failure :Failure);
  # Only `permissions` can make it fail. Any other trouble is the worker's outcome.

  terminate @7 (port :PortId);

  openChannel @8 (first :PortId, second :PortId);
  openBroadcast @9 (port :PortId, name :Text);
  post @10 (port :PortId, message :Message);

  read @11 (port :PortId) -> (entries :List(Entry));
  # Takes entries off the port's queue, waiting for the first. One at a time for each port.

  pause @12 (port :PortId);
  # Makes the port's waiting `read` return empty.

  unread @13 (port :PortId, entry :Entry);
  # Puts an entry back at the front, so that it moves with the port.

  openLane @14 (port :PortId, bytes :UInt64, receipt :UInt64) -> Opened;
  # Appends a ring to the peer's queue. Frames in it count as messages, until the next entry.
  # The supervisor itself reads the lane of a broadcast, which later posts do not end.

  endLane @15 (port :PortId);

  flushLane @31 (port :PortId);
  # The doorbell of a broadcast's lane.

  allocate @16 (bytes :UInt64, receipt :UInt64) -> Opened;
  open @17 (memory :MemoryId, receipt :UInt64) -> Opened;

  release @18 (ports :List(PortId), memory :List(MemoryId));
  # Closes the ports, and gives up one hold on each memory.

  park @19 (memory :MemoryId, offset :UInt64, ticket :UInt64) -> (notified :Bool);
  # `Atomics.waitAsync`. Returns on `notify` or `unpark`.

  unpark @20 (ticket :UInt64);
  notify @21 (memory :MemoryId, offset :UInt64, count :UInt32) -> (woken :UInt32);

  readEnvironment @22 () -> (variables :List(Text));
  # Those that are granted and set, each as NAME=VALUE.

  findCompiled @23 (key :Data) -> (code :Memory, wanted :Bool);
  # With `wanted`, the context should compile the script and call `keepCompiled`.

  keepCompiled @24 (key :Data, code :MemoryId);

  freeze @25 (receipt :UInt64) -> Handed;
  # For a template. Hands over a zygote's socket, on which fork requests come once it has hung up this
  # connection. If it still holds anything of the supervisor's, the failure's reason says what.

  haltWorkers @26 ();
  # For a sandbox whose call is over. Its host lets them go on.

  listenForBroadcasts @27 (listens :Bool);
  # Whether any of the context's `BroadcastChannel`s has a listener, for which its tab waits.

  noteUnheard @28 (accident :Outcome);
  # The first accident of a worker that the script has taken no notice of. Absent once it has, of all.

  catchUp @30 ();
  # Returns once the calls that the tab's other contexts had sent by then have been served.
}

struct Job {
  script @0 :Script;
  code @1 :Code;            # absent if the script is the first message on `ownerPort`
  role @2 :Role;
  cwd @3 :Text;
  args @4 :List(Text);
  cores @5 :UInt16;
  colorOut @6 :Bool;
  colorErr @7 :Bool;
  isTraced @8 :Bool;        # these three are for debugging.capnp
  isInspected @9 :Bool;
  waitsForDebugger @10 :Bool;
  timeZone @11 :Text;       # these two are absent where the supervisor's own hold
  locale @12 :Text;
  environment @13 :List(Text);  # these two are only for Node.js, which needs them from the start
  memoryBytes @14 :UInt64;
  sharesModules @15 :Bool;  # these two are for a worker, whose tab's host supplies modules or serves `fetch`
  sharesFetch @16 :Bool;
  stackBytes @17 :UInt64;
  terminal @18 :Terminal;   # absent without `--allow-terminal`
}

struct Terminal {
  columnsOut @0 :UInt16;    # these two are zero for a stream that does not go to one
  columnsErr @1 :UInt16;
  rows @2 :UInt16;
}

enum Role {
  tab @0;
  worker @1;
  sandbox @2;               # a tab without a script, which a host program calls
  template @3;              # a sandbox that can still fork
}

struct Script {
  path @0 :Text;            # empty for a script that is not a file
  url @1 :Text;             # as the owner wrote it, with its query
  name @2 :Text;
  format @3 :Format;
}

enum Format {
  detect @0;                # by the file's name and, failing that, its syntax
  module @1;
  commonjs @2;
  classic @3;
}

struct Code {
  union {
    file :group {
      path @0 :Text;        # with links resolved
      source @1 :Data;
      packageFormat @2 :Format;  # the `type` in the nearest package.json
      bytesLeft @5 :UInt32;     # if `source` is only the start; the last file of a reply alone has any
    }
    failure :group {
      kind @3 :Fault;
      message @4 :Text;
    }
  }
  enum Fault {
    notFound @0;
    notAllowed @1;
    unreadable @2;
  }
}

struct Narrowing {
  # A worker's `permissions`. A list that is absent stays as the owner has it.
  read @0 :List(Text);
  write @1 :List(Text);
  net @2 :List(Text);
  listen @3 :List(Text);
  env @4 :List(Text);
  imports @5 :List(Text);
}

struct Failure {
  code @0 :Int32;           # an errno, or a negative EAI_ code
  reason @1 :Text;          # set if the cause is a grant or limit of ours
}

enum Verdict {
  granted @0;
  overdraft @1;             # go ahead, but collect garbage soon
  collect @2;               # collect garbage, then ask again
  stopped @3;
}

struct Opened {
  # Descriptors travel beside this reply: the memory's, then a lane's doorbell. The next call that
  # returns descriptors must quote `receipt`, which proves that these are no longer in flight.
  memory @0 :Memory;
  receipt @1 :UInt64;
  error @2 :Text;           # set if there is no memory or descriptor to be had
  hasDoorbell @3 :Bool;
}

struct Handed {
  # A socket or file travels beside this reply, as for `Opened`.
  receipt @0 :UInt64;
  failure @1 :Failure;
}

struct Memory {
  # Each one that a context receives is a hold, to be released.
  id @0 :MemoryId;
  bytes @1 :UInt64;
}

struct Message {
  clone :union {
    inline @0 :Data;
    spilled @1 :Memory;
  }
  ports @2 :List(PortId);
  memory @3 :List(Memory);
  spare @4 :UInt64;         # for the receiver alone: see ipc/ports/spare_channels.h
}

struct Entry {
  union {
    message @0 :Message;
    lane @1 :Memory;
    laneEnd @2 :Void;
    closed @3 :Outcome;     # the last entry; filled in only if the peer was a worker
  }
}

struct Outcome {
  reason @0 :Text;
  complaint @1 :Text;       # the stop line, or why the worker could not start
  cpuMs @2 :Float64;
  wallMs @3 :Float64;
  peakBytes @4 :UInt64;
  isAccident @5 :Bool;      # it crashed, or its tab's limit stopped it
}
