@0xd3b1c6f08a27e495;
# A tape is a value laid out flat in 32-bit words, which addon/tapes.cc turns into a clone or makes from one. It ends
# with an `end`. Objects are numbered in the order of their beginnings.

enum Op {
  # Each is followed by its fields. A double takes two words.

  undefined @0;
  null @1;
  true @2;
  false @3;
  integer @4;
  number @5;
  latin1 @6;
  # A size and that many bytes, filled up to a word. So are the next two.
  utf16 @7;
  bytes @8;
  attached @9;
  # Stands for one of those three: an index into the parcel. To the addon, a string's op and size follow.
  bigInt @10;
  # Whether it is negative, and little-endian `bytes`.
  reference @11;
  # An object's number.
  date @12;
  # A double.
  regExp @13;
  # Two strings.
  boxed @14;
  # A primitive.
  buffer @15;
  # A double, which is its `maxByteLength` or -1, and `bytes`.
  view @16;
  # Of the buffer before it: its class's name, offset, size, and whether it tracks and the buffer is resizable.
  nodeBuffer @17;
  # Only to the addon: `bytes`.
  refusal @18;
  # Only to the addon, in place of a value that cannot be cloned: a message. The tape ends here.

  # Containers, each with an `end`.

  object @19;
  # Keys and values.
  array @20;
  # A length, elements, and keys and values.
  sparseArray @21;
  # Only to the addon: a length, and keys and values.
  holes @22;
  # Only from the addon, among an array's elements: a count.
  map @23;
  set @24;
  error @25;
  # Its name, its message or `undefined`, from the addon also its stack or `undefined`, and any cause.
  end @26;
}
