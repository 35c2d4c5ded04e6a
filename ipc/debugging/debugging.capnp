@0xb7c1e5d2940f63a8;
# A context's side of --trace and --inspect. Served on the capability of supervisor.capnp, and only to a
# context whose job asks for them.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bulkhead::wire");
$Cxx.allowCancellation;

const maxDebuggerMessage :UInt32 = 0x4000000;

interface Debugging {
  openTrace @0 (receipt :UInt64) -> (receipt :UInt64, tab :UInt64, context :UInt64);
  # The memory for a ring of trace_record.h travels beside the reply, unless the machine has none.

  flushTrace @1 ();
  # Returns once that ring has been read.

  takeCommands @2 () -> (commands :List(Command));
  # Answers `Vitals::kInspect`.

  send @3 (session :UInt32, part :Data, more :Bool);
  # A message of the DevTools protocol, in parts. Returns when the debugger's socket has taken it.
}

struct Command {
  session @0 :UInt32;
  union {
    attach @1 :Void;
    detach @2 :Void;
    message :group {
      text @3 :Text;
      id @4 :Int32;         # these two are from `text`
      method @5 :Text;
    }
    run :group {
      # Lets a context start that was told to wait.
      breaks @6 :Bool;
    }
  }
}
