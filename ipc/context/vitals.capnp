@0xbc1fea9462d15081;
# The part of vitals.h that TypeScript needs too.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("bulkhead::wire");

enum Stream {
  # Numbered as their descriptors are.
  in @0;
  out @1;
  err @2;
}
