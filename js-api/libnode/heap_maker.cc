#include "js-api/libnode/heap_maker.h"

#include <v8-container.h>
#include <v8-exception.h>
#include <v8-json.h>
#include <v8-primitive.h>
#include <v8-statistics.h>

#include <limits>
#include <optional>
#include <string>

#include "js-api/libnode/v8_internals.h"

namespace bulkhead::libnode {
namespace {

/** Well below the size at which V8 refuses to add more. */
constexpr size_t kLargestCollection = 1 << 22;

/** Nothing for a key that a table does not compare by identity. */
std::optional<uint32_t> hashOfKey(const Tagged& key) {
  if (isSmi(key)) return hashOfSmi(key);
  if (isString(typeOf(key)) && isInternalized(typeOf(key))) return handleTo<v8::Name>(key)->GetIdentityHash();
  if (typeOf(key) >= Type::kObject) return handleTo<v8::Object>(key)->GetIdentityHash();
  return std::nullopt;
}

void appendInQuotes(std::u16string& json, std::u16string_view text) {
  json += u'"';
  for (const char16_t unit : text) {
    if (unit >= u' ' && unit != u'"' && unit != u'\\') {
      json += unit;
    } else {
      json += u"\\u00";
      for (const int digit : {unit >> 4, unit & 15}) json += u"0123456789abcdef"[digit];
    }
  }
  json += u'"';
}

}  // namespace

HeapMaker::HeapMaker(v8::Isolate* isolate)
    : stack(isolate), isolate_(isolate), area_(AllocationArea::of(isolate)), samples_(isolate) {
  const v8::HandleScope scope(isolate);
  const v8::TryCatch stackIsFull(isolate);
  const auto context = isolate->GetCurrentContext();
  const auto json =
      v8::String::NewFromUtf8Literal(isolate, R"(["longer than a word", "€ and longer too", [1], [0.5]])");
  const auto map = v8::Map::New(isolate);
  const auto set = v8::Set::New(isolate);
  const v8::Local<v8::Value> number = v8::Number::New(isolate, 0.5);
  v8::Local<v8::Value> parsed;
  if (!v8::JSON::Parse(context, json).ToLocal(&parsed)) return;
  // With fewer, deleting would shrink the table.
  for (int member = 0; member < 4; member++) {
    if (set->Add(context, v8::Integer::New(isolate, member)).IsEmpty()) return;
  }
  if (set->Delete(context, v8::Integer::New(isolate, 0)).IsNothing()) return;
  const auto holey = v8::Array::New(isolate, 1);
  const auto prototype = v8::Object::New(isolate)->GetPrototypeV2();
  const auto toJson = v8::String::NewFromUtf8Literal(isolate, "toJSON", v8::NewStringType::kInternalized);

  const auto elementsOf = [](Tagged array) { return wordsOf(array)[kElementsWord]; };
  const auto tableOf = [](auto collection) { return wordsOf(taggedOf(collection))[kOwnWord]; };
  const Tagged list = elementsOf(taggedOf(parsed));
  const auto items = itemsOf(list);
  for (const Tagged object :
       {taggedOf(number), items[0], items[1], list, elementsOf(items[3]), items[2], items[3], taggedOf(parsed),
        taggedOf(holey), taggedOf(map), tableOf(map), taggedOf(set), tableOf(set)}) {
    samples_.push(HiddenClass::of(object).tagged);
  }
  for (const Tagged value :
       {elementsOf(taggedOf(map)), entriesOf(taggedOf(set), 1)[0], taggedOf(prototype), taggedOf(toJson)}) {
    samples_.push(value);
  }
}

/** V8 collects if need be, and makes a new object of that size, which the caller overwrites. */
Tagged* HeapMaker::allocateSlowly(size_t words) {
  const v8::HandleScope scope(isolate_);
  return wordsOf(words == kContentsWord
                     ? taggedOf(v8::Number::New(isolate_, 0.5))
                     : taggedOf(v8::PrimitiveArray::New(isolate_, static_cast<int>(words - kContentsWord))));
}

Tagged HeapMaker::rareString(Bytes characters, bool isTwoByte) {
  if (characters.empty()) return rootOf(isolate_, Root::kEmptyString);
  if (characters.size() / (isTwoByte ? 2 : 1) > v8::String::kMaxLength) return kNothing;
  // The API does not fill the room first. But it wants two-byte characters aligned.
  if (isTwoByte) return copyString(characters, true);
  return call([&] {
    return v8::String::NewFromOneByte(isolate_, characters.data(), v8::NewStringType::kNormal,
                                      static_cast<int>(characters.size()));
  });
}

Tagged HeapMaker::list(Sample hiddenClass, size_t length, auto fill) {
  if (length == 0) return sample(kEmptyList);
  Tagged* words = allocate(kContentsWord + length);
  words[0] = sample(hiddenClass);
  words[1] = toSmi(static_cast<int32_t>(length));
  fill(words + kContentsWord);
  return objectAt(words);
}

/** V8 has no call for that. So the rest is used up, with lists whose contents are never touched. */
void HeapMaker::expect(size_t bytes) {
  v8::HeapSpaceStatistics young;
  isolate_->GetHeapSpaceStatistics(&young, kYoungSpace);
  const size_t left = young.space_available_size();
  if (bytes <= left || young.space_used_size() < left / 2) return;
  constexpr size_t kStep = 16 * kKiB;
  for (size_t used = 0; used <= left; used += kStep) list(kListOfDoubles, kStep / sizeof(double), [](Tagged*) {});
}

/** The array whose elements are the list, or the collection whose table it is. */
Tagged HeapMaker::wrap(Sample hiddenClass, Tagged list, size_t length) {
  stack.push(list);
  Tagged* words = allocate(kOwnWord + 1);
  const bool isArray = hiddenClass != kMap && hiddenClass != kSet;
  words[0] = sample(hiddenClass);
  words[kPropertiesWord] = sample(kEmptyList);
  words[kElementsWord] = isArray ? stack.pop() : sample(kEmptyList);
  words[kOwnWord] = isArray ? toSmi(static_cast<int32_t>(length)) : stack.pop();
  return objectAt(words);
}

Tagged HeapMaker::arrayOfIntegers(Bytes integers) {
  const size_t length = integers.size() / sizeof(int32_t);
  if (length > kLongestArray) return kNothing;
  const auto fill = [&](Tagged* items) {
    for (size_t i = 0; i < length; i++) {
      int32_t value = 0;
      std::memcpy(&value, integers.data() + (i * sizeof value), sizeof value);
      items[i] = toSmi(value);
    }
  };
  return wrap(kArrayOfSmis, list(kList, length, fill), length);
}

Tagged HeapMaker::arrayOfDoubles(Bytes doubles) {
  const size_t length = doubles.size() / sizeof(double);
  if (length > kLongestArray) return kNothing;
  const auto fill = [&](Tagged* items) {
    // What is checked is the copy.
    std::memcpy(items, doubles.data(), length * sizeof(double));
    for (Tagged& item : std::span(items, length)) {
      if (std::isnan(std::bit_cast<double>(item)))
        item = std::bit_cast<Tagged>(std::numeric_limits<double>::quiet_NaN());
    }
  };
  return wrap(kArrayOfDoubles, list(kListOfDoubles, length, fill), length);
}

Tagged HeapMaker::array(size_t length, bool hasHoles) {
  if (length > kLongestArray) return kNothing;
  Tagged allBits = 0;
  const Tagged elements = list(kList, length, [&](Tagged* items) {
    for (size_t i = length; i > 0; i--) allBits |= items[i - 1] = stack.pop();
  });
  if (hasHoles) return wrap(kArrayWithHoles, elements, length);
  return wrap(isSmi(allBits) ? kArrayOfSmis : kArrayOfValues, elements, length);
}

Tagged HeapMaker::object(const Tagged& hiddenClass, size_t count) {
  const HiddenClass before{hiddenClass};
  if (before.isDeprecated() || before.propertyCount() != count) return kNothing;
  // V8 widens what a field may hold in place, so this is read each time.
  const auto fields = before.descriptors();
  const std::span<Tagged> values = stack.last(fields.size());
  size_t boxes = 0;
  for (size_t i = 0; i < fields.size(); i++) {
    const Representation wanted = fields[i].details.representation();
    if (wanted == Representation::kAny) continue;
    if (isSmi(values[i])) {
      if (wanted == Representation::kSmi) continue;
      if (wanted != Representation::kDouble) return kNothing;
      boxes++;
    } else if (wanted == Representation::kPointer) {
      if (!fields[i].takesAnyClass()) return kNothing;
    } else if (wanted != Representation::kDouble || HiddenClass::of(values[i]).tagged != sample(kNumber)) {
      return kNothing;
    }
  }

  const size_t size = before.words();
  Tagged* words = allocate(size + (2 * boxes));
  for (size_t i = 0; boxes > 0; i++) {
    if (!isSmi(values[i]) ||
        HiddenClass{hiddenClass}.descriptors()[i].details.representation() != Representation::kDouble)
      continue;
    values[i] = fillNumber(words + size + (2 * --boxes), smiValue(values[i]));
  }
  words[0] = hiddenClass;
  words[kPropertiesWord] = words[kElementsWord] = sample(kEmptyList);
  for (size_t i = values.size(); i > 0; i--) words[kOwnWord + i - 1] = stack.pop();
  for (size_t i = kOwnWord + values.size(); i < size; i++) words[i] = rootOf(isolate_, Root::kUndefined);
  return objectAt(words);
}

/** `JSON.parse` is the one way to the classes that literals have, which needs no compiler and takes any key. */
Tagged HeapMaker::classFor(std::span<const std::u16string> keys) {
  std::u16string json = u"{";
  const auto values = stack.last(keys.size());
  for (size_t i = 0; i < keys.size(); i++) {
    if (i > 0) json += u',';
    appendInQuotes(json, keys[i]);
    // A value of another kind would widen the field, and slow the script's own objects of that class.
    if (isSmi(values[i])) {
      json += u":0";
    } else {
      json += typeOf(values[i]) == Type::kNumber ? u":0.5" : u":null";
    }
  }
  json += u'}';
  const v8::TryCatch stackIsFull(isolate_);
  const Tagged object = call([&] {
    auto text = v8::String::NewFromTwoByte(isolate_, reinterpret_cast<const uint16_t*>(json.data()),
                                           v8::NewStringType::kNormal, static_cast<int>(json.size()));
    return v8::JSON::Parse(isolate_->GetCurrentContext(), text.ToLocalChecked());
  });
  if (object == kNothing) return kNothing;
  // A key that is an index, or that comes twice, makes no field.
  const HiddenClass made = HiddenClass::of(object);
  const bool hasOnlyFields = !made.isDictionary() && made.propertyCount() == keys.size() &&
                             made.firstFieldWord() == kOwnWord && made.fieldsInObject() >= keys.size();
  return hasOnlyFields ? made.tagged : kNothing;
}

Tagged HeapMaker::blankFor(const Tagged& hiddenClass) {
  HiddenClass first{hiddenClass};
  while (!isSmi(first.parent()) && typeOf(first.parent()) == Type::kHiddenClass) first = {first.parent()};
  stack.push(first.tagged);
  const Tagged blank = object(stack.last(1)[0], 0);
  stack.pop();
  return blank;
}

bool HeapMaker::become(Tagged blank, Tagged full) const {
  const HiddenClass from = HiddenClass::of(blank);
  const HiddenClass to = HiddenClass::of(full);
  // The key of a collection has its hash there.
  const bool hasHash = wordsOf(blank)[kPropertiesWord] != sample(kEmptyList);
  if (hasHash || isWatched(blank) || from.words() != to.words() || (from.tagged != to.tagged && !from.mayBeLeft()))
    return false;
  std::copy_n(wordsOf(full), to.words(), wordsOf(blank));
  return true;
}

/** One that is long, or that V8 has pointed at another, is left as it is. V8 gets a copy of the characters, since it
 * may collect before it has read them. */
void HeapMaker::internalize(Tagged& string) {
  std::array<uint16_t, 256> copy;
  const bool isWide = isTwoByte(typeOf(string));
  const auto length = static_cast<int>(lengthOfString(string));
  if (std::cmp_greater(length, copy.size()) || !isSequential(typeOf(string))) return;
  std::memcpy(copy.data(), contentsOf(string), length << (isWide ? 1 : 0));
  constexpr auto kType = v8::NewStringType::kInternalized;
  string = call([&] {
    return isWide ? v8::String::NewFromTwoByte(isolate_, copy.data(), kType, length)
                  : v8::String::NewFromOneByte(isolate_, reinterpret_cast<uint8_t*>(copy.data()), kType, length);
  });
}

/** False if a key comes twice, or has no hash that we know. */
bool HeapMaker::linkEntries(std::span<Tagged> contents, size_t width, size_t buckets) {
  const size_t entries = contents.size() / width;
  links_.assign(buckets + entries, -1);
  int32_t* const links = links_.data() + buckets;
  for (size_t entry = 0; entry < entries; entry++) {
    Tagged& key = contents[entry * width];
    if (!isSmi(key) && isString(typeOf(key)) && !isInternalized(typeOf(key))) internalize(key);
    const std::optional<uint32_t> hash = hashOfKey(key);
    if (!hash) return false;
    int32_t& last = links_[*hash & (buckets - 1)];
    for (int32_t other = last; other >= 0; other = links[other]) {
      if (contents[other * width] == key) return false;
    }
    links[entry] = std::exchange(last, static_cast<int32_t>(entry));
  }
  return true;
}

Tagged HeapMaker::collection(size_t entries, size_t width) {
  const size_t buckets = std::max(std::bit_ceil(entries) / 2, kFewestBuckets);
  const auto contents = stack.last(entries * width);
  Tagged table = kNothing;
  if (entries <= kLargestCollection && linkEntries(contents, width, buckets)) {
    const size_t length = kFirstBucket + buckets + (2 * buckets * (width + 1));
    table = list(width == 2 ? kMapTable : kSetTable, length, [&](Tagged* items) {
      Tagged* at = items;
      for (const size_t count : {entries, size_t{0}, buckets}) *at++ = toSmi(static_cast<int32_t>(count));
      at = std::transform(links_.data(), links_.data() + buckets, at, toSmi);
      for (size_t entry = 0; entry < entries; entry++) {
        for (const Tagged part : contents.subspan(entry * width, width)) *at++ = part;
        *at++ = toSmi(links_[buckets + entry]);
      }
      std::fill(at, items + length, rootOf(isolate_, Root::kUndefined));
    });
  }
  if (links_.capacity() > kKiB) links_ = std::vector<int32_t>();
  if (table == kNothing) return collectionByApi(entries, width);
  stack.drop(contents.size());
  return wrap(width == 2 ? kMap : kSet, table, 0);
}

Tagged HeapMaker::collectionByApi(size_t entries, size_t width) {
  const auto contents = stack.last(entries * width);
  const v8::TryCatch isTooLarge(isolate_);
  const Tagged made = call([&]() -> v8::Local<v8::Value> {
    const auto context = isolate_->GetCurrentContext();
    const auto empty = width == 2 ? v8::Map::New(isolate_).As<v8::Value>() : v8::Set::New(isolate_).As<v8::Value>();
    for (size_t i = 0; i < contents.size(); i += width) {
      const v8::HandleScope scope(isolate_);
      const auto key = handleTo<v8::Value>(contents[i]);
      if (width == 2 ? empty.As<v8::Map>()->Set(context, key, handleTo<v8::Value>(contents[i + 1])).IsEmpty()
                     : empty.As<v8::Set>()->Add(context, key).IsEmpty())
        return {};
    }
    return empty;
  });
  if (made != kNothing) stack.drop(contents.size());
  return made;
}

}  // namespace bulkhead::libnode
