#include "ipc/clone/walk.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "ipc/clone/scanner.h"

namespace bulkhead::clone {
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

/** Passes over a clone with no recursion, so at any depth, and over the tags that only contexts exchange too. */
class Skimmer {
 public:
  explicit Skimmer(Bytes clone) : in_(clone) { in_.expectHeader(); }

  /** Nothing once the bytes have run out. */
  std::optional<Token> next() {
    const size_t start = position();
    Token token{.tag = in_.tag()};
    if (in_.failed()) return {};
    const bool isComplete = skip(token.tag);
    if (isComplete && in_.take(kView)) in_.view();
    if (in_.failed()) return {};
    token.bytes = in_.between(start, position());
    if (isComplete && !open_.empty()) {
      Container& parent = open_.back();
      token.isIndex = parent.tag == kBeginSparseArray && parent.count % 2 == 0 && token.tag == kInt32;
      parent.indices += token.isIndex ? 1 : 0;
      parent.count++;
      parent.last = token.bytes;
    }
    return token;
  }

  size_t position() const { return in_.position(); }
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
        return passed(in_.number());
      case kBigInt:
      case kBigIntObject:
        return passed(in_.bigInt());
      case kOneByteString:
      case kTwoByteString:
        return passed(in_.text(tag));
      case kBuffer:
      case kResizableBuffer:
        return passed(in_.buffer(tag));
      case kStringObject:
        return passed(in_.text(in_.tag()));
      case kRegExp:
        return passed(in_.text(in_.tag())) && skipVarints(1);
      case kEmbedderObject:
        return skipEmbedderObject();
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

  static bool passed(const auto& /*fields*/) { return true; }

  bool skipEmbedderObject() {
    const EmbedderObject kind = in_.embedderObjectHead().kind;
    return kind == kPort || kind == kOwnBytes;
  }

  bool skipError() { return in_.errorHead().hasCause ? begin({.tag = kError}) : in_.take(kEndError); }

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
    in_.fail("a tag that is unknown or out of place");
    return false;
  }

  Scanner in_;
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
  Scanner in(key);
  const uint8_t tag = in.tag();
  if (tag == kInt32) return std::to_string(in.zigzag());
  if (tag == kDouble) {
    const double number = in.number();
    const bool isIndex = number >= 0 && number <= UINT32_MAX && number == static_cast<uint32_t>(number);
    return isIndex ? std::to_string(static_cast<uint32_t>(number)) : "";
  }
  if (tag != kOneByteString && tag != kTwoByteString) return "";
  Text text = in.text(tag);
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

/** For each array in the sparse form, whether it has all of its elements. */
std::vector<bool> findFullArrays(Bytes clone) {
  std::vector<bool> isFull;
  Skimmer skimmer(clone);
  while (const std::optional<Token> token = skimmer.next()) {
    if (token->tag == kBeginSparseArray) isFull.push_back(false);
    const Container& array = skimmer.closed();
    if (token->tag == kEndSparseArray) isFull.at(array.number) = array.indices == array.length;
  }
  return isFull;
}

}  // namespace

std::string withPath(std::string_view message, Bytes unfinished) {
  Skimmer skimmer(unfinished);
  while (skimmer.next()) {
  }
  const std::vector<Container>& open = skimmer.open();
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
  Skimmer skimmer(clone);
  while (const std::optional<Token> token = skimmer.next()) total += token->isIndex ? token->bytes.size() : 0;
  return total;
}

bool hasSparseArray(Bytes clone, uint32_t length) {
  Skimmer skimmer(clone);
  while (const std::optional<Token> token = skimmer.next()) {
    if (token->tag == kBeginSparseArray && skimmer.open().back().length == length) return true;
  }
  return false;
}

size_t densify(MutableBytes clone) {
  const std::vector<bool> isFull = findFullArrays(clone);
  Skimmer skimmer(clone);
  // No token grows, so this stays behind the skimmer.
  uint8_t* out = clone.data() + skimmer.position();
  while (const std::optional<Token> token = skimmer.next()) {
    if (token->isIndex && isFull[skimmer.open().back().number]) continue;
    if (const Container& array = skimmer.closed(); token->tag == kEndSparseArray && isFull[array.number]) {
      *out++ = kEndDenseArray;
      for (const uint32_t count : {(array.count / 2) - array.length, array.length}) {
        encodeVarint(count, [&](uint8_t byte) { *out++ = byte; });
      }
      continue;
    }
    std::memmove(out, token->bytes.data(), token->bytes.size());
    if (token->tag == kBeginSparseArray && isFull[skimmer.open().back().number]) *out = kBeginDenseArray;
    out += token->bytes.size();
  }
  return out - clone.data();
}

}  // namespace bulkhead::clone
