// The `Value` of C++ programs. clients/node/test/clone.test.mjs checks the reader and the writer against V8.
#include <gtest/gtest.h>
#include <malloc.h>

#include "clients/cpp/clone/tree.h"
#include "ipc/clone/walk.h"

namespace bulkhead {
namespace {

using namespace std::string_literals;
using Kind = clone::CloneFault::Kind;

Value decode(const std::string& body) { return clone::decode(asBytes("\xff\x0f" + body), kMiB); }

std::optional<Kind> refusalOf(Bytes bytes) {
  try {
    clone::decode(bytes, kMiB);
    return {};
  } catch (const clone::CloneFault& error) {
    return error.kind();
  }
}

std::optional<Kind> refusalOf(const std::string& body) { return refusalOf(asBytes("\xff\x0f" + body)); }

Value everyKind() {
  return Value::Object{
      {"primitives", Value::Array{Value(), nullptr, true, -7, 0.5, INT64_MIN, UINT64_MAX}},
      {"strings", Value::Array{"", "plain", "é漢😀", "\xed\xa0\x80", "a\0b"s}},
      {"__proto__", Value::Map{{{1, Value::Set{{"a", Value::Date{1e12}}}}}}},
      {"bytes",
       Value::Array{Value::Bytes{1, 2}, Value::Binary{"Int16Array", {1, 2}}, Value::Binary{"ArrayBuffer", {}}}},
      {"error", Value::Error{"RangeError", "far", "RangeError: far", Value::RegExp{"a+", "giv"}}},
  };
}

TEST(Clone, EveryKindOfValueComesBack) { EXPECT_EQ(clone::decode(clone::encode(everyKind()), kMiB), everyKind()); }

TEST(Clone, EveryPrefixIsMalformed) {
  const std::vector<uint8_t> whole = clone::encode(everyKind());
  for (size_t size = 0; size < whole.size(); size++) EXPECT_EQ(refusalOf(Bytes(whole).first(size)), Kind::kMalformed);
}

TEST(Clone, BadUtf8IsReplaced) { EXPECT_EQ(clone::decode(clone::encode("a\xff\xc0\x80z\xe2"), kMiB), "a���z�"); }

TEST(Clone, ATreeFlattensWhatItCannotHold) {
  EXPECT_EQ(decode("a\x03I\x02T\"\x01kF@\x02\x03"), (Value::Array{Value(), true, Value()}));
  EXPECT_EQ(decode("A\x02s\"\x01z^\x01$\x00\x02"s), (Value::Array{"z", "z"}));
  EXPECT_EQ(decode("B\x03xyzVB\x01\x02\x00"s), (Value::Bytes{'y', 'z'}));
  EXPECT_EQ(refusalOf("A\x01^\x00$\x00\x01"s), Kind::kUnsupported);
}

TEST(Clone, AnErrorGoesWithoutItsStack) {
  const Value sent = Value::Error{"Error", "漢", "at secret", Value::Error{"TypeError", "", "at secret"}};
  EXPECT_EQ(clone::decode(clone::encode(sent), kMiB),
            (Value::Error{"Error", "漢", "Error: 漢", Value::Error{"TypeError", "", "TypeError"}}));
}

TEST(Clone, ABufferIsBytes) {
  EXPECT_EQ(clone::decode(clone::encode(Value::Binary{"Buffer", {1, 2}}), kMiB), (Value::Bytes{1, 2}));
}

TEST(Clone, AnInstanceStandsForWhatItsToJsonReturned) {
  EXPECT_EQ(decode("A\x03\\\x04\"\x01z^\x01\\\x04^\x01$\x00\x03"s), (Value::Array{"z", "z", "z"}));
  EXPECT_EQ(decode("A\x03\\\x04\\\x04\\\x02N\x01z^\x01^\x03$\x00\x03"s), Value::Array(3, Value::Bytes{'z'}));
  EXPECT_EQ(refusalOf("\\\x04^\x00"s), Kind::kUnsupported);
  EXPECT_EQ(refusalOf("\\\x03?\x00^\x00"s), Kind::kMalformed);
  EXPECT_EQ(refusalOf("\\\x00\x00"s), Kind::kMalformed);
}

std::string messageOf(const std::function<void()>& body) {
  try {
    body();
    return "";
  } catch (const clone::CloneFault& error) {
    return error.what();
  }
}

TEST(Clone, ARefusalNamesThePath) {
  const Value odd =
      Value::Object{{"all", everyKind()}, {"a b", Value::Array{1, Value::Map{{{"k", Value::RegExp{"a", "x"}}}}}}};
  EXPECT_EQ(messageOf([&] { clone::encode(odd); }), R"(a RegExp has no flag 'x' (at ["a b"][1].get("k")))");
  EXPECT_EQ(messageOf([] { decode("o\"\x04selfA\x01^\x00$\x00\x01{\x01"s); }),
            "a bulkhead::Value cannot hold a cycle (at self[0])");
}

TEST(Clone, OnlyArraysThatAreFullBecomeDense) {
  const std::string withHole = "a\x02I\x02T@\x01\x02";
  std::string bytes =
      "\xff\x0f"
      "a\x02I\x00"s +
      withHole + "I\x02I\x08\"\x01kT@\x03\x02";
  bytes.resize(clone::densify({reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()}));
  EXPECT_EQ(bytes,
            "\xff\x0f"
            "A\x02" +
                withHole + "I\x08\"\x01kT$\x01\x02");
}

TEST(Clone, TheEstimateCoversTheMemory) {
  const auto allocated = [] {
    const struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
  };
  const std::string text(16, 'a');
  const Value::Array items{0.5,
                           "",
                           text,
                           "é漢" + text,
                           UINT64_MAX,
                           Value::Object(),
                           Value::Object{{text, 1}},
                           Value::Array(),
                           Value::Array(5),
                           Value::Map(),
                           Value::Map{{{1, 1}}},
                           Value::Set(),
                           Value::Set{{1}},
                           Value::Error{"ReferenceError", text},
                           Value::RegExp(),
                           Value::Date(),
                           Value::Bytes(1),
                           Value::Binary{"Uint8ClampedArray", {1}},
                           Value::Binary{"ArrayBuffer", {1}}};
  for (const Value& item : items) {
    // A resizable buffer is charged a sixteenth of its largest size, and uses up all of the 16 MB but `room`.
    const auto cloneWith = [&](size_t room) {
      clone::CloneWriter writer(kMiB);
      writer.beginArray(2);
      writer.buffer({}, 16 * ((16 * kMiB) - (64 * kKiB) - room));
      clone::write(writer, Value::Array(4100, item));
      writer.end();
      return writer;
    };
    const clone::CloneWriter roomy = cloneWith(8 * kMiB);
    const size_t before = allocated();
    const Value value = clone::decode(roomy.bytes(), kMiB);
    const size_t taken = std::max(allocated(), before) - before;
    EXPECT_EQ(refusalOf(cloneWith(taken * 95 / 100).bytes()), Kind::kLimit) << item << " takes " << taken / 4100;
  }
}

TEST(Clone, HolesAreNotAllocatedOnALengthsWord) {
  EXPECT_EQ(refusalOf("a\xff\xff\xff\xff\x0f@\x00\xff\xff\xff\xff\x0f"s), Kind::kLimit);
  EXPECT_EQ(refusalOf("A\xff\xff\xff\xff\x0f"s), Kind::kMalformed);
}

/** An array of arrays, each of which holds the one before it `copies` times. */
std::vector<uint8_t> chain(uint32_t links, uint32_t copies) {
  clone::CloneWriter writer(kMiB);
  writer.beginArray(links + 1);
  clone::CloneWriter::Id last = writer.beginArray(0);
  writer.end();
  for (uint32_t i = 0; i < links; i++) {
    const clone::CloneWriter::Id previous = std::exchange(last, writer.beginArray(copies));
    for (uint32_t copy = 0; copy < copies; copy++) writer.reference(previous);
    writer.end();
  }
  writer.end();
  return {writer.bytes().begin(), writer.bytes().end()};
}

TEST(Clone, ReferencesCannotMakeATreeHugeOrDeep) {
  EXPECT_EQ(refusalOf(chain(10, 2)), std::nullopt);
  EXPECT_EQ(refusalOf(chain(60, 2)), Kind::kLimit);
  EXPECT_EQ(clone::decode(chain(998, 1), 16 * kMiB).asArray().size(), 999);
  EXPECT_THROW(clone::decode(chain(999, 1), 16 * kMiB), clone::CloneFault);
}

TEST(Clone, TheWriterKeepsToItsLimits) {
  EXPECT_EQ(clone::encode("12345", 9).size(), 9);
  EXPECT_THROW(clone::encode("123456", 9), clone::CloneFault);
  Value deep;
  for (size_t i = 0; i < clone::kMaxDepth; i++) deep = Value::Array{deep};
  EXPECT_EQ(clone::decode(clone::encode(deep), kMiB), deep);
  EXPECT_THROW(clone::encode(Value::Array{deep}), clone::CloneFault);
  EXPECT_THROW(clone::encode(Value::Binary{"Int16Array", {1}}), clone::CloneFault);
  EXPECT_THROW(clone::encode(Value::RegExp{"a", "x"}), clone::CloneFault);
}

TEST(Clone, AValueIsReadByItsType) {
  const Value order = Value::Object{{"id", 7}, {"big", INT64_MIN}, {"tags", Value::Array{"new", "a\"\n", 0.25}}};
  EXPECT_EQ(order["id"].asInteger(), 7);
  EXPECT_EQ(order["big"].asInteger(), INT64_MIN);
  EXPECT_EQ(order["tags"][0].asString(), "new");
  EXPECT_TRUE(order["absent"].isUndefined());
  EXPECT_EQ(order.toString(), R"({"id": 7, "big": -9223372036854775808n, "tags": ["new", "a\"\u000a", 0.25]})");
  EXPECT_THROW(order["id"].asString(), std::invalid_argument);
  EXPECT_THROW(order["tags"][2].asInteger(), std::invalid_argument);
  EXPECT_THROW(Value(UINT64_MAX).asInteger(), std::invalid_argument);
}

}  // namespace
}  // namespace bulkhead
