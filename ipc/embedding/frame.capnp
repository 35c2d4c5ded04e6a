@0x88835681c38c659e;
# What a `Frame` of frame.h is for, and which of its fields it uses.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bulkhead::wire");

enum FrameKind {
  # From the host.

  configure @0;
  # The first frame, which has no answer. `value` is the array [functions, asyncFunctions, hasModules,
  # hasFetch, hostCalls]: two arrays of names, two booleans and a number.

  run @1;
  # A call: `name` is the file's name, `text` an async function's body, `value` an object of globals or empty.

  load @2;
  # A call: `name` is the file's name, and `text` a script or module.

  call @3;
  # A call: `name` is the function's, and `value` the array of its arguments.

  freeze @4;
  # A template's last call. It fails, or else the supervisor says `frozen`.

  hostReturn @5;
  # The host call `id` has returned `value`, at once or after `hostPending`.

  hostThrow @6;
  # It has thrown. The script gets an error with this `name`, `text` as its message, and the fields of `value`.

  hostPending @7;
  # It has returned a promise. Not sent for one that has `kIsAsync`.

  # From the sandbox.

  result @8;
  # The call's `value`.

  failure @9;
  # The call threw: the error's `name`, and as `text` its message of `size` bytes and then its stack. If the
  # error is that of a `hostThrow`, `id` is that host call's, and otherwise zero.
  #
  # `value` is empty, or else what was thrown, as [errors, last]. `errors` are the error and those causes of it
  # that are errors, each as a plain object of its name, message, stack and own fields. `last` is the cause of
  # the last of them, or with no errors what was thrown. It is absent if there is none, or it cannot cross.

  hostCall @10;
  # Calls the host function `name` with the array `value`. The `id` is above zero, and none in flight has it.

  moduleCall @11;
  # A host call that asks for the source of the module `name`: a string, or undefined if there is none.

  fetchCall @12;
  # A host call for one HTTP exchange, which follows no redirect. `value` is [method, url, headers, body],
  # and the answer [status, statusText, headers, body]. Headers are an array of [name, value], and a
  # body is a Uint8Array or null.

  log @13;
  # `name` is log, info, debug, warn or error, and `text` has no final newline.

  leftoverError @14;
  # Code that an earlier call has set up has thrown, which fails no call: the error's `name`, and its message as `text`.

  caughtUp @15;
  # Leftovers have taken a while to run before the call's first task. The host starts the call's limits anew, and sends
  # this back, which the sandbox waits for. Once in a call at most.
}
