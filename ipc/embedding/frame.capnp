@0x88835681c38c659e;
# What a `Frame` of frame.h is for, and which of its fields it uses.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bulkhead::wire");

enum FrameKind {
  # From the host.

  configure @0;
  # The first frame, which has no answer. It has the sandbox's own limits, with `hostCalls` as its `id`, or zero.
  # `value` is the array [functions, asyncFunctions, hasModules, hasFetch, streamsUploads, isLive]: two arrays of
  # names, in which a NUL follows the name of each group, and four booleans.

  # Each of the next eight is a call. One that a host function makes while it blocks has that host call's `id`.

  run @1;
  # `name` is the file's name, `text` an async function's body, `value` an object of globals or empty.

  load @2;
  # `name` is the file's name, and `text` a script or module.

  eval @3;
  # As `run`, with a cell as its `text`.

  call @4;
  # `name` is the function's, and `value` the array of its arguments.

  invoke @5;
  # The same for the function that is the sandbox's link `target`.

  pull @6;
  # Gives the next chunk of the stream that is its link `target` as [chunk], or [] at the end. One at a time for each.

  cancel @7;
  # Cancels that stream. A `pull` that is open gives [].

  freeze @8;
  # A template's last call. It fails, or else the supervisor says `frozen`.

  hostReturn @9;
  # The host call `id` has returned `value`, at once or after `hostPending`.

  hostThrow @10;
  # It has thrown. The script gets an error with this `name`, `text` as its message, and the fields of `value`.

  hostPending @11;
  # It has returned a promise. Not sent for one that has `kIsAsync`.

  # From either.

  release @12;
  # The sender has no more use for these links of the other's. `value` is no clone, but their ids, in 32 bits each.
  # From a sandbox, an `id` says the same of that host call's answer, which must still come.

  # From the sandbox.

  result @13;
  # The call's `value`.

  failure @14;
  # The call threw: the error's `name`, and as `text` its message of `size` bytes and then its stack. If the
  # error is that of a `hostThrow`, `id` is that host call's, and otherwise zero.
  #
  # `value` is empty, or else what was thrown, as [errors, last]. `errors` are the error and those causes of it
  # that are errors, each as a plain object of its name, message, stack and own fields. `last` is the cause of
  # the last of them, or with no errors what was thrown. It is absent if there is none, or it cannot cross.

  interrupted @15;
  # The call has been interrupted, and `text` is where it was. `id` is the `Reason` if a live sandbox has itself found
  # it past a limit, and otherwise zero. With no `call`, work that belongs to none has passed one.

  hostCall @16;
  # Calls the host function `name` with the array `value`. The `id` is above zero, and none in flight has it.

  moduleCall @17;
  # A host call that asks for the source of the module `name`: a string, or undefined if there is none.

  fetchCall @18;
  # A host call for one HTTP exchange, which follows no redirect. `value` is [Request], and the answer a Response.

  linkCall @19;
  # A host call of the function that is the host's link `target`.

  hostPull @20;
  # A host call that does what `pull` does, to the host's link `target`.

  log @21;
  # `name` is log, info, debug, warn or error, and `text` has no final newline.

  leftoverError @22;
  # Code that an earlier call has set up has thrown, which fails no call: the error's `name`, and its message as `text`.

  caughtUp @23;
  # Leftovers have taken a while to run before the call's first task. The host starts the call's limits anew, and sends
  # this back, which the sandbox waits for. Once in a call at most.
}

enum LinkKind {
  # A function or a stream cannot be copied. It stays where it is, and the other side gets a *link* to it: a number,
  # which its owner chooses. A `value` with `kHasLinks` is the array [value, marker, parts]. In that value, a string of
  # the random `marker` and an index in decimal stands for one of the `parts`. Each part is an array that begins with
  # one of these.
  #
  # Where the host owns a link, it gives its id. A sandbox gives its index among the frame's `linkCount`.

  function @0;
  # The link. From a sandbox also a number that is the same whenever the function is.

  stream @1;
  # The link, and whether it was a ReadableStream, and not some other async iterable.

  request @2;
  # Its method, URL, headers and body. Headers are an array of [name, value]. A body is null, a Uint8Array, a string,
  # or the link of a stream of Uint8Arrays.

  response @3;
  # Its status, status text, headers and body.
}
