@0xac606504f322df89;
# What `bulkhead top`, `ps` and `kill` say to a supervisor: one message to a packet of a SOCK_SEQPACKET
# socket. Each question has one answer, which must be read before the next is asked. So a supervisor
# keeps nothing for a watcher. The two may be of different versions: only ever add to this.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bulkhead::wire::monitor");

struct Question {
  context @0 :UInt64;

  union {
    list @1 :Void;     # the next few contexts, from that number on
    stack @2 :Void;
    kill @3 :Text;     # the command that asks, for the stop line
  }
}

struct Answer {
  union {
    noSuchContext @0 :Void;
    page :group {
      contexts @1 :List(Context);
      next @2 :UInt64;    # where to go on, or zero at the end
    }
    stack @3 :Data;       # empty if no script is running
    noStack @4 :Void;     # it cannot be interrupted where it is
    killed @5 :Void;
  }
}

struct Context {
  # Times are in nanoseconds. Zero stands for no owner, no process and no limit.

  number @0 :UInt64;
  owner @1 :UInt64;
  pid @2 :Int32;
  script @3 :Data;
  name @4 :Data;
  state @5 :Text;
  lasted @6 :Int64;
  cpu @7 :Int64;
  wall @8 :Int64;
  loopDelay @9 :Int64;
  bytes @10 :Int64;       # without its workers
  limitBytes @11 :Int64;
  unreadMessages @12 :UInt64;
}
