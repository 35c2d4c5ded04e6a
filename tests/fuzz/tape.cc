// Hostile tapes, for the reader that makes values straight in V8's heap. The input drives a writer that follows the
// grammar but lies where it likes, and then damages the result. What the reader accepts must be a sound value: a script
// uses and changes all of it, the collector visits it, and it survives another clone.
#include "js-api/clone/tape.h"

#include "ipc/clone/format.h"
#include "js-api/clone/heap_reader.h"
#include "js-api/clone/heap_writer.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/lone_realm.h"

namespace bulkhead::testing {
namespace {

using namespace bulkhead::clone;
using namespace js::clone;

/** Gives true if the two are alike. It then changes the first, and checks that each change took in one place only. */
constexpr const char* kInspect = R"js(
  (first, second) => {
    const pairs = new Map();
    const isAlike = (a, b) => {
      if (Object(a) !== a) return Object.is(a, b);
      if (!pairs.has(a)) pairs.set(a, b);
      return pairs.get(a) === b;
    };
    const partsOf = (it) => {
      if (it instanceof Map || it instanceof Set) return [...it.entries()].flatMap((entry) => [...entry, it.has(entry[0]) || it.throws()]);
      if (it instanceof ArrayBuffer) return [...new Uint8Array(it)];
      if (ArrayBuffer.isView(it)) return [it.buffer, it.byteOffset, it.byteLength];
      if (it instanceof Date) return [it.getTime(), it.getDay()];
      if (it instanceof RegExp) return [it.source, it.flags];
      return Reflect.ownKeys(it).flatMap((key) => [key, it[key]]);
    };
    if (!isAlike(first, second)) return false;
    for (const [a, b] of pairs) {
      const [ours, theirs] = [partsOf(a), partsOf(b)];
      if (ours.length !== theirs.length || !ours.every((part, i) => isAlike(part, theirs[i]))) return false;
    }
    const plain = [...pairs.keys()].filter((it) => Object.getPrototypeOf(it) === Object.prototype);
    const numbers = plain.flatMap((it) => Object.keys(it).filter((key) => typeof it[key] === "number").map((key) => [it, key]));
    numbers.forEach(([it, key], i) => (it[key] = i + 0.5));
    return numbers.every(([it, key], i) => it[key] === i + 0.5);
  })js";

constexpr std::array<std::string_view, 10> kWords{"a",      "b", "cd", "",           "__proto__",
                                                  "length", "0", "7",  "4294967295", "\"\\\n\xe9"};

class Forger {
 public:
  explicit Forger(Input& input) : input_(input) {}

  std::string tape() {
    const uint8_t flags = (below(8) + 1) % 8;
    out_ = {static_cast<char>(kTapeHeader), static_cast<char>(flags)};
    value(0);
    if ((flags & kIsLarge) != 0) anyBytes(sizeof(uint32_t));
    return std::move(out_);
  }

 private:
  uint32_t below(uint32_t bound) { return input_.ConsumeIntegralInRange<uint32_t>(0, bound - 1); }
  void put(uint8_t byte) { out_ += static_cast<char>(byte); }

  /** Now and then it is another. */
  void count(size_t honest) {
    encodeVarint(below(64) == 63 ? input_.ConsumeIntegral<uint32_t>() >> below(32) : honest,
                 [&](uint8_t byte) { put(byte); });
  }

  void tagAndCount(uint8_t tag, size_t honest) {
    put(tag);
    count(honest);
  }

  void anyBytes(size_t size) {
    std::string bytes = input_.ConsumeBytesAsString(size);
    bytes.resize(size, '\xff');
    out_ += bytes;
  }

  void string() {
    const std::string_view word = kWords.at(below(kWords.size()));
    tagAndCount(word.size() % 2 == 0 && below(8) == 7 ? kTwoByteString : kOneByteString, word.size());
    out_ += word;
  }

  void values(size_t number, int depth) {
    for (; number > 0; number--) value(depth + 1);
  }

  size_t properties(size_t number, int depth) {
    for (size_t i = 0; i < number; i++) {
      string();
      value(depth + 1);
    }
    return number;
  }

  void newShape(int depth) {
    const size_t keys = shapes_.emplace_back(below(4));
    tagAndCount(kNewShape, keys);
    std::string before = std::exchange(out_, {});
    for (size_t i = 0; i < keys; i++) string();
    const std::string names = std::exchange(out_, std::move(before));
    count(names.size());
    out_ += names;
    values(keys, depth);
  }

  void knownShape(int depth) {
    if (shapes_.empty()) return newShape(depth);
    const size_t shape = below(shapes_.size());
    tagAndCount(kKnownShape, shape);
    values(shapes_[shape], depth);
  }

  void object(int depth) {
    put(kBeginObject);
    const size_t indices = below(3);
    for (size_t i = 0; i < indices; i++) {
      tagAndCount(kInt32, 2 * below(2000));
      value(depth + 1);
    }
    tagAndCount(kEndObject, indices + properties(below(16) == 15 ? 130 : below(4), depth));
  }

  void array(int depth) {
    const size_t length = below(5);
    tagAndCount(kBeginDenseArray, length);
    values(length, depth);
    tagAndCount(kEndDenseArray, properties(below(8) / 7, depth));
    count(length);
  }

  void collection(Tag begin, Tag end, size_t parts, int depth) {
    put(begin);
    values(parts, depth);
    tagAndCount(end, parts);
  }

  void sized(uint8_t tag, size_t length, size_t size) {
    tagAndCount(tag, length);
    anyBytes(size);
  }

  void view() {
    put(kView);
    put(below(16) == 15 ? kNodeBuffer.tag : kViewTypes.at(below(kViewTypes.size())).tag);
    for (const size_t field : {8 * below(2), 8 * below(3), 0U}) count(field);
  }

  void value(int depth) {
    const size_t length = below(4);
    switch (below(depth > 6 ? 12 : 20)) {
      case 0:
        return tagAndCount(kInt32, length);
      case 1:
        return put(std::array{kNull, kUndefined, kTrue, kHole}.at(length));
      case 2:
        put(length == 0 ? kDate : kDouble);
        return anyBytes(sizeof(double));
      case 3:
        return string();
      case 4:
        put(kKeepString);
        put(length);
        return string();
      case 5:
        put(kKeptString);
        return put(length);
      case 6:
        tagAndCount(kReference, below(6));
        return length == 3 ? view() : void();
      case 7:
        return sized(kArrayOfIntegers, length, length * sizeof(int32_t));
      case 8:
        return sized(kArrayOfDoubles, length, length * sizeof(double));
      case 9:
        return sized(kBigInt, (10 * length) + below(2), 5 * length);
      case 10:
        put(kRegExp);
        string();
        return count(below(512));
      case 11:
        sized(kBuffer, 8 * length, 8 * length);
        return length > 1 ? view() : void();
      case 12:
        return object(depth);
      case 13:
      case 14:
        return array(depth);
      case 15:
        return collection(kBeginMap, kEndMap, 2 * length, depth);
      case 16:
        return collection(kBeginSet, kEndSet, 2 * length, depth);
      case 17:
        return newShape(depth);
      default:
        return knownShape(depth);
    }
  }

  Input& input_;
  std::string out_;
  /** How many keys each has. */
  std::vector<size_t> shapes_;
};

}  // namespace

void fuzz(Input& input) {
  static js::Realm& realm = startRealm();
  v8::Isolate* isolate = realm.isolate();
  const v8::HandleScope scope(isolate);
  const auto context = realm.context();
  static const v8::Eternal<v8::Value> kFunction(
      isolate,
      v8::Script::Compile(context, js::toJs(isolate, kInspect)).ToLocalChecked()->Run(context).ToLocalChecked());
  static size_t accepted = 0;

  const std::string forged = Forger(input).tape();
  // Of an exact size and on the heap, so that ASan sees a step past either end.
  auto tape = kj::heapArray(asBytes(forged).data(), forged.size());
  damage(input, tape, 2);

  const v8::TryCatch thrown(isolate);
  std::array<js::Value, 2> pair;
  const bool isAccepted = readIntoHeap(realm, tape, {}, {}).ToLocal(pair.data());
  expect(!thrown.HasCaught(), "the reader has thrown");
  if (!isAccepted) return;
  if (++accepted % 1000 == 0) isolate->LowMemoryNotification();
  // An index can make an array sparse, and that goes through V8.
  Output again;
  if (!writeTape(realm, pair[0], {}, again)) return;
  expect(readIntoHeap(realm, again.bytes.from(0), {}, again.loans).ToLocal(&pair[1]), "a sound tape is refused");
  js::Value verdict;
  expect(kFunction.Get(isolate).As<v8::Function>()->Call(context, pair[0], 2, pair.data()).ToLocal(&verdict) &&
             verdict->IsTrue(),
         "a value is not sound");
}

}  // namespace bulkhead::testing
