#include "ipc/clone/walk.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "ipc/clone/format.h"
#include "ipc/clone/text.h"

namespace bulkhead::ipc::clone {
namespace {

/** In characters, and in steps. */
constexpr size_t kLongestKey = 100;
constexpr size_t kLongestPath = 40;

struct Container {
  uint8_t tag = 0;
  /** Of an array. */
  uint32_t length = 0;
  /** How many arrays in the sparse form began before it. */
  uint32_t number = 0;
  /** The keys and values that are complete, and how many of those are indices. */
  uint32_t count = 0;
  uint32_t indices = 0;
  /** The last of them, if that is no container. */
  Bytes last{};
};

/** A value with no values inside it, or the beginning or end of one that has some. */
struct Token {
  uint8_t tag = 0;
  Bytes bytes{};
  /** Whether it is an element's key in the sparse form. */
  bool isIndex = false;
};

class Walker {
 public:
  explicit Walker(Bytes clone) : clone_(clone), in_(clone) {
    if (!in_.takeHeader()) in_ = Cursor({});
  }

  /** Nothing once the bytes have run out. */
  std::optional<Token> next() {
    const size_t start = position();
    in_.skipPadding();
    Token token{.tag = in_.next()};
    if (in_.failed()) return {};
    const bool isComplete = skip(token.tag);
    if (isComplete && in_.take(kView)) skipVarints(4);
    if (in_.failed()) return {};
    token.bytes = clone_.subspan(start, position() - start);
    if (isComplete && !open_.empty()) {
      Container& parent = open_.back();
      token.isIndex = parent.tag == kBeginSparseArray && parent.count % 2 == 0 && token.tag == kInt32;
      parent.indices += token.isIndex ? 1 : 0;
      parent.count++;
      parent.last = token.bytes;
    }
    return token;
  }

  size_t position() const { return clone_.size() - in_.remaining(); }
  /** From the outermost in. */
  const std::vector<Container>& open() const { return open_; }
  /** The one that ended last. */
  const Container& closed() const { return closed_; }

 private:
  /** Passes the fields of a tag. Returns whether they complete a value. */
  bool skip(uint8_t tag) {
    switch (tag) {
      case kUndefined:
      case kNull:
      case kTrue:
      case kFalse:
      case kTrueObject:
      case kFalseObject:
      case kHole:
        return true;
      case kInt32:
      case kReference:
      case kTransferredBuffer:
      case kSharedBuffer:
      case kWasmModule:
        return skipVarints(1);
      case kDouble:
      case kDate:
      case kNumberObject:
        return skipBytes(sizeof(double));
      case kBigInt:
      case kBigIntObject:
        return skipBytes(in_.varint() >> 1);
      case kOneByteString:
      case kTwoByteString:
      case kBuffer:
        return skipBytes(in_.varint());
      case kResizableBuffer: {
        const uint32_t size = in_.varint();
        return skipVarints(1) && skipBytes(size);
      }
      case kStringObject:
        return skipString();
      case kRegExp:
        return skipString() && skipVarints(1);
      case kHostObject:
        return skipHostObject();
      case kError:
        return skipError();
      case kBeginObject:
      case kBeginMap:
      case kBeginSet:
        return begin({.tag = tag});
      case kBeginDenseArray:
        return begin({.tag = tag, .length = in_.varint()});
      case kBeginSparseArray:
        return begin({.tag = tag, .length = in_.varint(), .number = sparseArrays_++});
      case kEndError:
        return end(0);
      case kEndObject:
      case kEndMap:
      case kEndSet:
        return end(1);
      case kEndDenseArray:
      case kEndSparseArray:
        return end(2);
      default:
        return giveUp();
    }
  }

  bool skipVarints(int count) {
    for (; count > 0; count--) in_.varint();
    return true;
  }

  bool skipBytes(size_t count) {
    in_.bytes(count);
    return true;
  }

  bool skipString() {
    in_.skipPadding();
    in_.next();
    return skipBytes(in_.varint());
  }

  bool skipHostObject() {
    const uint32_t kind = in_.varint();
    if (kind == kPort) return skipVarints(1);
    if (kind == kOwnBytes) return skipVarints(1) && skipBytes(in_.varint());
    if (kind == kWholeView) skipVarints(2);
    return false;
  }

  bool skipError() {
    for (const ErrorType& type : std::span(kErrorTypes).subspan(1)) in_.take(type.tag);
    if (in_.take(kErrorMessage)) skipString();
    if (in_.take(kErrorStack)) skipString();
    return in_.take(kErrorCause) ? begin({.tag = kError}) : in_.take(kEndError);
  }

  bool begin(Container container) {
    if (!in_.failed()) open_.push_back(container);
    return false;
  }

  bool end(int counts) {
    if (open_.empty()) return giveUp();
    closed_ = open_.back();
    open_.pop_back();
    return skipVarints(counts);
  }

  bool giveUp() {
    open_.clear();
    in_.bytes(SIZE_MAX);
    return false;
  }

  Bytes clone_;
  Cursor in_;
  std::vector<Container> open_;
  Container closed_;
  uint32_t sparseArrays_ = 0;
};

std::string inQuotes(std::string_view text) {
  std::string out = "\"";
  for (size_t i = 0; i < text.size(); i++) {
    const auto byte = static_cast<uint8_t>(text[i]);
    const bool isSurrogate = byte == 0xed && static_cast<uint8_t>(text[i + 1]) >= 0xa0;
    if (byte == '"' || byte == '\\') out += '\\';
    out += byte < ' ' || isSurrogate ? "\ufffd" : text.substr(i, 1);
    if (isSurrogate) i += 2;
  }
  return out + '"';
}

/** As it would be written in JavaScript. Empty unless it is a string or a whole number. */
std::string spell(Bytes key) {
  Cursor in(key);
  in.skipPadding();
  const uint8_t tag = in.next();
  if (tag == kInt32) return std::to_string(in.zigzag());
  if (tag == kDouble) {
    const double number = in.number();
    const bool isIndex = number >= 0 && number <= UINT32_MAX && number == static_cast<uint32_t>(number);
    return isIndex ? std::to_string(static_cast<uint32_t>(number)) : "";
  }
  if (tag != kOneByteString && tag != kTwoByteString) return "";
  Text text{in.bytes(in.varint()), tag == kTwoByteString};
  if (text.length() <= kLongestKey) return inQuotes(text.toUtf8());
  text.bytes = text.bytes.first(text.isTwoByte ? 2 * kLongestKey : kLongestKey);
  return inQuotes(text.toUtf8() + "…");
}

std::string stepToProperty(Bytes key) {
  const std::string spelled = spell(key);
  const auto isDigit = [](char c) { return c >= '0' && c <= '9'; };
  const auto isOfName = [&](char c) {
    return isDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
  };
  const std::string name = spelled.starts_with('"') ? spelled.substr(1, spelled.size() - 2) : "";
  if (name.empty()) return "[" + spelled + "]";
  if (std::ranges::all_of(name, isDigit) && (name[0] != '0' || name.size() == 1)) return "[" + name + "]";
  return !isDigit(name[0]) && std::ranges::all_of(name, isOfName) ? "." + name : "[" + spelled + "]";
}

/** To its next value. */
std::string stepInto(const Container& container) {
  const auto at = [](uint32_t index) { return "[" + std::to_string(index) + "]"; };
  const auto& [tag, length, number, count, indices, last] = container;
  if (tag == kError) return ".cause";
  if (tag == kBeginSet) return ".values()" + at(count);
  if (tag == kBeginDenseArray && count < length) return at(count);
  if (tag != kBeginMap) return stepToProperty(last);
  if (count % 2 == 0) return ".keys()" + at(count / 2);
  const std::string key = spell(last);
  return key.empty() ? ".values()" + at(count / 2) : ".get(" + key + ")";
}

uint8_t* putVarint(uint8_t* out, uint32_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = value | 0x80;
  *out++ = value;
  return out;
}

/** For each array in the sparse form, whether it has all of its elements. */
std::vector<bool> findFullArrays(Bytes clone) {
  std::vector<bool> isFull;
  Walker walker(clone);
  while (const std::optional<Token> token = walker.next()) {
    if (token->tag == kBeginSparseArray) isFull.push_back(false);
    const Container& array = walker.closed();
    if (token->tag == kEndSparseArray) isFull.at(array.number) = array.indices == array.length;
  }
  return isFull;
}

}  // namespace

std::string withPath(std::string_view message, Bytes unfinished) {
  Walker walker(unfinished);
  while (walker.next()) {
  }
  const std::vector<Container>& open = walker.open();
  if (open.empty()) return std::string(message);
  std::string path;
  for (size_t i = 0; i < open.size(); i++) {
    if (i < kLongestPath / 2 || open.size() - i <= kLongestPath / 2) {
      path += stepInto(open[i]);
    } else if (i == kLongestPath / 2) {
      path += "…";
    }
  }
  if (message.ends_with('.')) message.remove_suffix(1);
  return std::string(message) + " (at " + path.substr(path.starts_with('.') ? 1 : 0) + ")";
}

size_t bytesOfIndices(Bytes clone) {
  size_t total = 0;
  Walker walker(clone);
  while (const std::optional<Token> token = walker.next()) total += token->isIndex ? token->bytes.size() : 0;
  return total;
}

size_t densify(MutableBytes clone) {
  const std::vector<bool> isFull = findFullArrays(clone);
  Walker walker(clone);
  // No token grows, so this stays behind the walker.
  uint8_t* out = clone.data() + walker.position();
  while (const std::optional<Token> token = walker.next()) {
    if (token->isIndex && isFull[walker.open().back().number]) continue;
    if (const Container& array = walker.closed(); token->tag == kEndSparseArray && isFull[array.number]) {
      *out++ = kEndDenseArray;
      out = putVarint(putVarint(out, (array.count / 2) - array.length), array.length);
      continue;
    }
    std::memmove(out, token->bytes.data(), token->bytes.size());
    if (token->tag == kBeginSparseArray && isFull[walker.open().back().number]) *out = kBeginDenseArray;
    out += token->bytes.size();
  }
  return out - clone.data();
}

}  // namespace bulkhead::ipc::clone
