@0x891158592f3cd365;
# The numbers that the runtime's C++ and TypeScript pass to each other. tools/share_schema.ts gives them to both.

enum Hook {
  # The TypeScript functions that native code calls. hooks.ts exports them under these names.
  prepare @0;
  rehearse @1;
  start @2;
  beforeExit @3;
  finish @4;
  fireTimer @5;
  runImmediate @6;
  runTicks @7;
  reportException @8;
  reportRejection @9;
  reportHandledRejection @10;
  formatStack @11;
  deliver @12;
  deliverClose @13;
  newPort @14;
  newDomException @15;
  serializeObject @16;
  deserializeObject @17;
  importDynamically @18;
  fillImportMeta @19;
  evaluateSynthetic @20;
  wakeWaiter @21;
  becomeSandbox @22;
  startTracing @23;
  startInspecting @24;
  loadReaders @25;
}

enum MessageKind {
  # What a message on a port is for.
  message @0;
  error @1;               # from a worker to its owner, an `ErrorReport`
  script @2;              # from an owner to its worker, if the script is not a file
  unreadable @3;          # never sent, and stands for a message that could not be read
  connect @4;             # from a tab to a shared worker, with a port
}

enum NetEvent {
  # What a `Handle` of net/handle.h tells its TypeScript object.
  connect @0;
  data @1;
  end @2;
  progress @3;
  drain @4;
  error @5;
  close @6;
  connection @7;
  ring @8;
  message @9;             # these three come from a WebSocket
  closeFrame @10;
  badFrame @11;
}

enum Charset {
  # Those that a Buffer converts natively.
  utf8 @0;
  latin1 @1;
  utf16 @2;
}

enum WaitResult {
  # Of `Atomics.wait`.
  ok @0;
  notEqual @1;
  timedOut @2;
}
