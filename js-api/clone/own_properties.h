#pragma once

#include <algorithm>

#include "js-api/clone/scratch.h"
#include "js-api/libnode/heap_layout.h"

// The properties of an object that a clone has, as V8 keeps them.
namespace bulkhead::js::clone {

/** One that is enumerable and not named by a symbol. */
inline bool isCloned(libnode::Tagged key, libnode::Details details) {
  return details.isEnumerable() && (libnode::isSmi(key) || libnode::isString(libnode::typeOf(key)));
}

/** Where the objects of a hidden class have a field: a word of their own, or if negative an item of their list. */
inline int32_t placeOfField(libnode::HiddenClass hiddenClass, uint32_t field) {
  const size_t inObject = hiddenClass.fieldsInObject();
  return field < inObject ? static_cast<int32_t>(hiddenClass.firstFieldWord() + field)
                          : ~static_cast<int32_t>(field - inObject);
}

inline libnode::Tagged fieldAt(libnode::Tagged object, int32_t place) {
  const libnode::Tagged* words = libnode::wordsOf(object);
  return place >= 0 ? words[place] : libnode::contentsOf(words[libnode::kPropertiesWord])[~place];
}

/** The entries of a dictionary that a clone has, in the order in which a script sees them. */
class OrderedEntries {
 public:
  /** False if it has a getter, or an index that is no small integer. */
  bool collect(v8::Isolate* isolate, libnode::Dictionary dictionary) {
    using namespace libnode;
    entries_ = dictionary.entries().data();
    const Tagged unused = rootOf(isolate, Root::kUndefined);
    const Tagged deleted = rootOf(isolate, Root::kHole);
    for (const auto& entry : dictionary.entries()) {
      if (entry.key == unused || entry.key == deleted) continue;
      if (!isSmi(entry.key) && typeOf(entry.key) == Type::kNumber) return false;
      if (!isCloned(entry.key, entry.details)) continue;
      if (entry.details.isAccessor()) return false;
      places_.push(isSmi(entry.key) ? static_cast<uint32_t>(smiValue(entry.key)) : entry.details.order(),
                   static_cast<uint32_t>(&entry - entries_));
    }
    sort();
    return true;
  }

  size_t size() const { return places_.size(); }
  const libnode::Dictionary::Entry& operator[](size_t index) const { return entries_[places_[index].entry]; }

 private:
  struct Place {
    uint32_t order;
    uint32_t entry;
  };

  /** The orders nearly always have few gaps, and then each entry can be put straight in its place. */
  void sort() {
    if (places_.size() < 2) return;
    const auto [first, last] = std::ranges::minmax(places_, {}, &Place::order);
    const size_t range = last.order - first.order + 1;
    if (range > 4 * places_.size()) return void(std::ranges::sort(places_, {}, &Place::order));
    Scratch<uint32_t, 16> byOrder;
    std::fill_n(byOrder.extend(range), range, UINT32_MAX);
    for (const Place place : places_) byOrder[place.order - first.order] = place.entry;
    places_.truncate(0);
    for (const uint32_t entry : byOrder) {
      if (entry != UINT32_MAX) places_.push(0U, entry);
    }
  }

  const libnode::Dictionary::Entry* entries_ = nullptr;
  Scratch<Place, 8> places_;
};

/** Whether `isWanted` holds for any name of the object's own, cloned or not. */
bool hasKey(v8::Isolate* isolate, libnode::Tagged object, auto isWanted) {
  using namespace libnode;
  const auto hiddenClass = HiddenClass::of(object);
  if (!hiddenClass.isDictionary()) return std::ranges::any_of(hiddenClass.descriptors(), isWanted, &Descriptor::key);
  return std::ranges::any_of(Dictionary::ofNames(object).entries(), [&](const Dictionary::Entry& entry) {
    return entry.key != rootOf(isolate, Root::kUndefined) && entry.key != rootOf(isolate, Root::kHole) &&
           isWanted(entry.key);
  });
}

}  // namespace bulkhead::js::clone
