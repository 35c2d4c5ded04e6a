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

  size_t position() const { return clone_.size() - cursor_.remaining(); }
  void moveTo(size_t position) { cursor_ = ipc::clone::Cursor(clone_.subspan(position)); }
  Bytes before(size_t position) const { return clone_.first(position); }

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
  /** The fields of a view in V8's own form. */
  View view(const Buffer& buffer);
  const ViewType& viewType();
  static View checkedView(View view, uint32_t flags, const Buffer& buffer);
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

  Bytes clone_;
  ipc::clone::Cursor cursor_;
  std::array<char, 10> digits_{};
};

/** https://tc39.es/ecma262/#array-index */
bool isIndex(Text text);

/** What a `Budget` is charged for a regular expression, which a JavaScript host parses as soon as it makes it. */
size_t costOfParsing(Text source, std::string_view flags);

}  // namespace bulkhead::clone
