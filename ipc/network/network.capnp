@0xd3a41f6be2c09a57;
# TCP for a context, which can make no socket of its own. Served on the capability of supervisor.capnp.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bulkhead::wire");
$Cxx.allowCancellation;

using import "../context/supervisor.capnp".Failure;
using import "../context/supervisor.capnp".Handed;

interface Network {
  keepPlaces @0 (wanted :UInt32) -> (granted :UInt32);
  # Each socket needs one of the tab's places. A context keeps a few in hand, so that it can accept
  # a connection without a call.

  connect @1 (ticket :UInt64, host :Text, port :UInt16) -> (failure :Failure);
  # The ticket stays in use until `take`, which is only for one that succeeded, or `abandon`.

  abandon @2 (ticket :UInt64);
  # Makes a waiting `connect` return.

  take @3 (ticket :UInt64, receipt :UInt64) -> Handed;

  listen @4 (host :Text, port :UInt16, backlog :UInt16, receipt :UInt64) -> Handed;
  # Without a host, on the address that is granted for the port.

  readRoots @5 () -> (pem :Data, problems :Data);
  # The certificates that the system trusts, and in words, which files of them could not be used.

  lookUp @6 (name :Text) -> (addresses :List(Text), failure :Failure);
  # Those of a name's addresses that the context could use. A `connect` to one of them then counts as one to the name.
}
