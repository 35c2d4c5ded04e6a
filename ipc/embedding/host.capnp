@0xd1b7c0a94e5f3a61;
# What a host program and its supervisor say to each other: one message to a packet of a
# SOCK_SEQPACKET socket, of at most `kMaxPacketBytes`. It is no RPC, so that a client needs no event
# loop of KJ's. Calls into a sandbox do not pass here: see channel.h and call_board.h.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bulkhead::wire");

using S = import "../context/supervisor.capnp";

struct Request {
  id @0 :UInt32;
  # Names a sandbox, template or program, and its place on the call board. The client chooses it,
  # below `kMaxHosted`, and may use it again after `refused` or `ended`. A request for an id that has
  # just ended is ignored.

  union {
    spawn :group {
      # Answered by `opened` or `refused`. If the spec `hasFiles`, they travel beside it, as file_list.h has them.
      spec @1 :Spec;
      template @2 :UInt32;    # the id of one that is frozen
    }

    makeTemplate @3 :Spec;
    # Answered like `spawn`. It is a sandbox until it gets a `kFreeze` frame, which leads to `frozen`.

    exec :group {
      # Two sealed memfds travel beside it: its files followed by the source, and stdin. Answered by `refused`, or else
      # by `opened`, any number of `output`, and then `ended`.
      spec @4 :Spec;
      filename @5 :Text;      # empty for a .js file in `cwd`
      args @6 :List(Text);
      fileListBytes @15 :UInt64;
      hasChannel @16 :Bool;
    }

    stop :group {
      # Answered by `ended`, also for one that is still waiting for its turn, and for a template.
      # A frozen template's sandboxes live on.
      reason @7 :Text;        # any but `error`, `memory` and `crashed`
      error @8 :Text;
    }

    usage :group {
      # Answered by `usage`, after all the `output` so far.
      rest @9 :Bool;          # the call is over: its workers are halted until `resume`
    }

    resume @10 :Void;

    watch @11 :Void;
    # Its call has used half its wall time, perhaps all of it waiting for a core. Answered on the call board.

    checkCalls @12 :Void;
    # Has the sandbox look for calls to interrupt, and brings the call board's measurements up to date.

    file :group {
      # Answered by `file`, in order. For `write`, the contents travel beside it.
      action @13 :FileAction;
      path @14 :Text;
    }
  }
}

enum FileAction {
  read @0;                    # gives the contents
  write @1;
  list @2;                    # gives the names of all files below the path, with a NUL after each
  remove @3;
}

struct Spec {
  limits @0 :S.Limits;
  # The server's own limits cap these. A sandbox's times and output count for each call, and are not here.

  permissions @1 :S.Narrowing;  # here a list that is absent is empty
  cwd @2 :Text;               # absolute
  env @3 :List(Text);         # NAME=VALUE
  name @4 :Text;              # for `bulkhead ps`
  isNode @5 :Bool;            # it runs on Node.js itself. A sandbox is of its template's kind
  isLive @6 :Bool;
  hasFiles @7 :Bool;
  packagesFrom @8 :Text;      # absolute, or empty
  packages @9 :List(Text);
  hasModules @10 :Bool;       # the host supplies these two
  hasFetch @11 :Bool;
}

struct Event {
  id @0 :UInt32;

  union {
    hello :group {
      # The first event. The call board's memfd travels beside it.
      version @1 :UInt32;     # `kHostProtocolVersion`
      limits @2 :S.Limits;    # the most that any sandbox gets
    }

    opened @3 :Void;
    # It has a process. If it has a channel, that one's memfd and doorbell travel beside this.

    refused :group {
      why @4 :Refusal;
      message @5 :Text;
    }

    frozen @6 :Void;
    # The template has let go of its channel, and can be spawned from.

    output :group {
      # Of a program, or of a sandbox's workers. A write may be cut anywhere, to fit a packet.
      isError @7 :Bool;
      bytes @8 :Data;
    }

    usage @9 :Usage;

    ended :group {
      # Whatever it wrote to its channel is there to be read. A program's files travel beside this.
      reason @10 :Text;
      exitCode @11 :Int32;
      error @12 :Text;        # the script's uncaught error, or what happened and which limit changes it
      stack @13 :Text;
      usage @14 :Usage;
    }

    file :group {
      # What it gives travels beside this.
      code @15 :Int32;        # an errno, or zero
      message @16 :Text;
    }
  }
}

enum Refusal {
  invalid @0;                 # a bad option, or a template that is gone
  notAllowed @1;              # more than the server's options grant
  overloaded @2;              # the queue is full
  failed @3;                  # there was no process or descriptor to be had
}

struct Usage {
  # Over its whole life, with its workers.
  cpuMs @0 :Float64;
  wallMs @1 :Float64;
  peakBytes @2 :UInt64;
}
