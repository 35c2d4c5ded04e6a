@0xb7c25e90a1d4f683;
# Files for a context, which can open none. Served on the capability of supervisor.capnp.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bulkhead::wire");
$Cxx.allowCancellation;

using import "../context/supervisor.capnp".Failure;
using import "../context/supervisor.capnp".Handed;

using FileId = UInt32;
# An open file, which stays in the supervisor. Zero is none.

interface Files {
  perform @0 (request :FileRequest) -> FileReply;
  # The context waits for the answer.

  begin @1 (request :FileRequest) -> FileReply;
  # The same, while the context goes on.

  borrow @2 (file :FileId, receipt :UInt64) -> Handed;
  # The descriptor of a file that is `lendable`, so that reading it takes no call and no copy.
  # None comes if it cannot be had.

  openSlot @3 (receipt :UInt64) -> Handed;
  # Asks for a thread to serve the context's slot for a while: see slot.h. The slot's memory comes with
  # the first answer. The supervisor may ignore this.
}

enum Lendable {
  # What is open only for reading and on this machine, so that its descriptor gives nothing more.
  no @0;
  file @1;
  pipe @2;                  # its descriptor never waits
}

enum FileOperation {
  # Each is like the system call of its name, and uses the fields that it lists.

  open @0;          # path, flags, mode -> file
  openStdin @1;     # -> file
  readFile @2;      # path, flags -> data if that is all of it, or else file
  writeFile @3;     # path, flags, mode, data -> file, with nothing written, unless it is a regular one
  readFolder @4;    # path -> data as for `list`, and file if there is more

  close @5;         # file
  read @6;          # file, position, length -> data
  write @7;         # file, position, data -> number
  list @8;          # file -> data: for each entry its d_type, its name and a NUL; none at the end
  sync @9;          # file; with a mode and position it locks the file instead: see locks.h

  stat @10;         # file or path, flags (O_NOFOLLOW) -> data: the doubles that stats.ts names
  truncate @11;     # file or path, length
  chmod @12;        # file or path, mode
  utimes @13;       # file or path, flags (O_NOFOLLOW), accessed, modified

  access @14;       # path, mode
  realpath @15;     # path -> data
  readlink @16;     # path -> data
  mkdir @17;        # path, mode, flags (O_EXCL, or a folder that is there will do) -> number made
  rmdir @18;        # path
  unlink @19;       # path
  removeTree @20;   # path
  rename @21;       # path, other
  copy @22;         # path, other, flags (O_EXCL)
  link @23;         # path, other
  symlink @24;      # path (the target), other

  lock @25;         # file, position, mode: see locks.h
}

struct FileRequest {
  operation @0 :FileOperation;
  file @1 :FileId;
  path @2 :Text;            # may be relative to the tab's folder
  other @3 :Text;
  flags @4 :Int32;
  mode @5 :UInt32;
  position @6 :Int64;       # negative for the file's own
  length @7 :Int64;
  data @8 :Data;
  accessed @9 :Float64;     # seconds
  modified @10 :Float64;
}

struct FileReply {
  failure @0 :Failure;
  number @1 :Int64;         # with a file, its size
  data @2 :Data;
  file @3 :FileId;
  lendable @4 :Lendable;
}
