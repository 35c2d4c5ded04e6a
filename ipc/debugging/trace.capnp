@0xe2e28724a8f462e0;
# The part of trace_record.h that TypeScript needs too.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bulkhead::wire");

enum Phase {
  # Why a callback runs, and so the queue in which it waits. All but the last two are tasks of the event loop.
  script @0;
  timer @1;
  message @2;
  io @3;
  immediate @4;
  close @5;
  waitAsync @6;
  engine @7;
  exit @8;
  tick @9;
  microtask @10;
}
