@0xe7b25c0a91d4f36b;
# What contexts share by name: locks, blob: URLs and shared workers. Served on the capability of supervisor.capnp.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bulkhead::wire");
$Cxx.allowCancellation;

interface Locks {
  change @0 (release :UInt64, request :LockRequest, waits :Bool) -> (events :List(LockEvent));
  # Gives up the request with the ticket `release`, if there still is one, and then makes `request`, if that is there.
  # With `waits`, it returns at the first event or after a few more calls, so that no call is spent on listening.

  query @1 () -> (locks :List(LockInfo), isTooLong :Bool);
}

struct LockRequest {
  ticket @0 :UInt64;        # not zero
  name @1 :Text;
  isShared @2 :Bool;
  ifBusy @3 :IfBusy;
  hasWord @4 :Bool;         # see ../context/lock_words.h; only for an exclusive lock
  word @5 :UInt8;
}

enum IfBusy {
  wait @0;
  giveUp @1;
  steal @2;
}

struct LockEvent {
  ticket @0 :UInt64;
  kind @1 :LockNews;
}

enum LockNews {
  granted @0;
  unavailable @1;           # after these two the ticket is void
  stolen @2;
}

struct LockInfo {
  name @0 :Text;
  context @1 :UInt64;
  isShared @2 :Bool;
  isHeld @3 :Bool;
}

const blobPieceBytes :UInt32 = 262144;

interface BlobUrls {
  # A blob travels in pieces, of which all but the last have `blobPieceBytes`.

  append @0 (url :Text, type :Text, piece :Data);
  read @1 (url :Text, index :UInt32) -> (isFound :Bool, type :Text, bytes :UInt64, piece :Data);
  revoke @2 (url :Text);
}

interface SharedWorkers {
  connect @0 (port :UInt64, url :Text, name :Text);
  # Opens a channel to the shared worker of that URL and name, which is started if need be. The worker reads what all
  # its tabs post on its `ownerPort`. Each of them gets the first message that it posts there, and then its outcome.
}
