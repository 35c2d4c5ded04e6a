@0xc4f1d7a6b93e5208;
# The limits and the reasons for an ending, which the supervisor, the runtime and the clients all take from here.
# tools/share_schema.ts makes C++ and TypeScript of this file.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bulkhead::wire");

enum Reason {
  completed @0;
  error @1;
  terminated @2;
  cpu @3;
  timeout @4;
  blocked @5;
  memory @6;
  output @7;
  violation @8;
  crashed @9;
  overloaded @10;           # only a host sees this one: there was no room, and nothing ran
}

annotation option(field) :Text;
# Its name on the command line, if it has one.
annotation help(field) :Text;
annotation commandDefault(field) :Float64;
annotation sandboxDefault(field) :Float64;
annotation forHosts(field) :Void;
# A host program may set it, under the field's name.
annotation forCalls(field) :Void;
# And may do so for one call.
annotation forWorkers(field) :Void;
# `new Worker` takes it.

struct Limits {
  # Zero means none. The end of a name gives its unit: Ms, Mb or Bytes. The others are counts.

  cpuMs @0 :Float64 $option("--cpu") $forHosts $forCalls $forWorkers
      $help("CPU time of a tab and its workers, such as 500ms");

  wallMs @1 :Float64 $option("--timeout") $forHosts $forCalls $forWorkers $sandboxDefault(30000)
      $help("Wall time of a tab, such as 2s");

  blockMs @2 :Float64 $option("--max-block") $forHosts $forCalls $forWorkers $commandDefault(30000)
      $help("CPU time that a tab may use without returning to its event loop (default: 30s)");

  memoryMb @3 :Float64 $option("--memory") $forHosts $forWorkers $commandDefault(1024) $sandboxDefault(128)
      $help("Memory of a tab and its workers, such as 64M (default: 1G)");

  outputBytes @4 :Float64 $option("--max-output") $forHosts $forCalls $sandboxDefault(1048576)
      $help("Bytes that a tab may print");

  writeBytes @5 :Float64 $option("--max-write") $commandDefault(1073741824)
      $help("Bytes that a tab may write to files (default: 1G)");

  valueBytes @6 :Float64 $forHosts $forCalls $sandboxDefault(16777216);

  hostCalls @7 :Float64 $forHosts $sandboxDefault(64);

  contexts @8 :Float64 $option("--max-contexts") $forHosts $commandDefault(1024) $sandboxDefault(64)
      $help("Live contexts in a tab, counting the tab itself (default: 1024)");

  stackMb @9 :Float64 $option("--stack") $forHosts $forWorkers $commandDefault(1) $sandboxDefault(1)
      $help("The call stack of each context, which counts towards --memory (default: 1M)");
}
