#pragma once

#include "clients/cpp/clone/parts.h"

namespace bulkhead::clone {

/** Reads and checks the fields of a clone, for the `Reader`. It throws a CloneError at any that no engine writes. */
class Scanner {
 public:
  struct Buffer {
    Bytes contents;
    std::optional<size_t> maxByteLength;
  };

  /** Reads the header. */
  Scanner(Bytes clone, size_t maxBytes);

  uint8_t tag() {
    cursor_.skipPadding();
    return checked(cursor_.next());
  }
  bool take(uint8_t tag) { return cursor_.take(tag); }
  uint32_t varint() { return checked(cursor_.varint()); }
  int32_t zigzag() { return checked(cursor_.zigzag()); }
  double number();

  /** The string that `tag` began. */
  Text text(uint8_t tag) {
    const Text text{checked(cursor_.bytes(cursor_.varint())), tag == ipc::clone::kTwoByteString};
    if (text.isTwoByte ? text.bytes.size() % 2 != 0 : tag != ipc::clone::kOneByteString) throwMalformed("a bad string");
    return text;
  }

  /** It lasts until the next key. */
  Text key() { return take(ipc::clone::kOneByteString) ? text(ipc::clone::kOneByteString) : rareKey(); }
  /** One that is neither an index nor `length`. */
  Text keyOfArray();
  /** The next key, if it is a number. */
  std::optional<uint32_t> takeIndex();

  BigInt bigInt();
  std::string regExpFlags();
  Buffer buffer(uint8_t tag);
  View view(const Buffer& buffer);
  const ErrorType& errorType();

  void expectCount(uint32_t count) {
    if (varint() != count) throwMalformed("a count that is wrong");
  }
  void expectEnd() const;

 private:
  template <typename T>
  T checked(T field) const {
    if (cursor_.failed()) throwMalformed("it ends too soon");
    return field;
  }

  Text rareKey();

  ipc::clone::Cursor cursor_;
  std::array<char, 10> digits_{};
};

/** What a `Budget` is charged for a regular expression, which a JavaScript host parses as soon as it makes it. */
size_t costOfParsing(Text source, std::string_view flags);

}  // namespace bulkhead::clone
