// Tries heap_layout.h against the numbers that libnode exports for debuggers, and against real objects. Then has
// scripts use what heap_maker.h makes.
#include <dlfcn.h>
#include <v8.h>

#include <string>

#include "js-api/libnode/check/check.h"
#include "js-api/libnode/heap_maker.h"
#include "js-api/libnode/v8_internals.h"

namespace bulkhead::libnode {
namespace {

void expectExported(const std::string& name, auto value) {
  const auto* exported = static_cast<const int*>(dlsym(RTLD_DEFAULT, ("v8dbg_" + name).c_str()));
  expect(exported != nullptr && *exported == static_cast<int>(value), "heap_layout.h agrees with v8dbg_" + name);
}

void checkExportedNumbers() {
  expectExported("FirstNonstringType", Type::kSymbol);
  expectExported("type_Map__MAP_TYPE", Type::kHiddenClass);
  expectExported("class_JSReceiver__raw_properties_or_hash__Tagged_Object_", kPropertiesWord * sizeof(Tagged));
  expectExported("class_JSObject__elements__Object", kElementsWord * sizeof(Tagged));
  expectExported("class_JSObject__internal_fields__uintptr_t", kOwnWord * sizeof(Tagged));
  expectExported("class_FixedArray__data__uintptr_t", kContentsWord * sizeof(Tagged));
  expectExported("prop_desc_size", sizeof(Descriptor) / sizeof(Tagged));
  expectExported("prop_index_mask", 1023 << 19);
  expectExported("bit_field3_number_of_own_descriptors_mask", 1023 << 10);
  expectExported("elements_dictionary_elements", Elements::kDictionary);
}

class Checker {
 public:
  explicit Checker(v8::Isolate* isolate) : isolate_(isolate), heap_(isolate) {}

  void checkTypes() {
    for (const auto& [source, type] :
         std::initializer_list<std::pair<std::string, Type>>{{"Symbol()", Type::kSymbol},
                                                             {"1n", Type::kBigInt},
                                                             {"0.5", Type::kNumber},
                                                             {"null", Type::kOddball},
                                                             {"new (class {})()", Type::kObject},
                                                             {"new DataView(new ArrayBuffer(1))", Type::kDataView},
                                                             {"new Float64Array(1)", Type::kTypedArray},
                                                             {"new ArrayBuffer(1)", Type::kArrayBuffer},
                                                             {"new Map()", Type::kMap},
                                                             {"new Set()", Type::kSet},
                                                             {"[]", Type::kArray},
                                                             {"new Date()", Type::kDate},
                                                             {"/a/", Type::kRegExp}}) {
      expect(typeOf(of(source)) == type, "heap_layout.h has the type of " + source);
    }
    const auto withField = v8::ObjectTemplate::New(isolate_);
    withField->SetInternalFieldCount(1);
    expect(typeOf(taggedOf(withField->NewInstance(isolate_->GetCurrentContext()).ToLocalChecked())) != Type::kObject,
           "a platform object is not of Type::kObject");
    expect(numberOf(of("0.5")) == 0.5 && timeOf(of("new Date(7)")) == 7, "numbers and dates hold a double");
    expect(typeOf(wordsOf(of("new Uint8Array(1)"))[kBufferOfViewWord]) == Type::kArrayBuffer, "a view has its buffer");
  }

  void checkStrings() {
    const Tagged joined = of("'a'.repeat(9).toUpperCase() + '€uro'");
    expect(isJoined(typeOf(joined)) && isTwoByte(typeOf(joined)) && lengthOfString(joined) == 13, "strings are joined");
    expect(!isInternalized(typeOf(joined)), "a new string is not internalized");
    const Tagged first = contentsOf(joined)[0];
    expect(isSequential(typeOf(first)) && !isTwoByte(typeOf(first)) && wordsOf(first)[1] == headOfString(9) &&
               std::memcmp(contentsOf(first), "AAAAAAAAA", 9) == 0 && lengthOfString(contentsOf(joined)[1]) == 4,
           "a string has its length and characters");
  }

  void checkFields() {
    const Tagged object = of(R"(
        var o = { smi: 1, double: 0.5, pointer: "a" };
        Object.defineProperty(o, "hidden", { value: 7 });
        Object.defineProperty(o, "getter", { get() {}, enumerable: true }))");
    const HiddenClass shape = HiddenClass::of(object);
    expect(!shape.isDictionary() && shape.firstFieldWord() == kOwnWord && shape.fieldsInObject() == 3 &&
               shape.prototype() == heap_.sample(HeapMaker::kObjectPrototype) && shape.propertyCount() == 5 &&
               HiddenClass{shape.parent()}.propertyCount() == 4,
           "a hidden class has its size, prototype and parent");
    expect(!shape.mayBeLeft() && HiddenClass{shape.parent()}.mayBeLeft(), "mayBeLeft() knows a class with a child");
    const auto fields = shape.descriptors();
    expect(lengthOfString(fields[1].key) == 6 && fields[0].details.representation() == Representation::kSmi &&
               fields[1].details.representation() == Representation::kDouble &&
               fields[2].details.representation() == Representation::kPointer && fields[2].takesAnyClass(),
           "a descriptor has its key and representation");
    expect(fields[0].details.isEnumerable() && !fields[3].details.isEnumerable() && fields[3].details.isField() &&
               !fields[3].details.isAccessor() && fields[4].details.isAccessor() && !fields[4].details.isField(),
           "a descriptor has its attributes");
    expect(fields[3].details.field() == 3 && contentsOf(wordsOf(object)[kPropertiesWord])[0] == toSmi(7) &&
               numberOf(wordsOf(object)[kOwnWord + 1]) == 0.5,
           "fields lie in the object, and then in its list");
    expect(!HiddenClass::of(of("({ narrow: { leaf: 1 } })")).descriptors()[0].takesAnyClass(),
           "takesAnyClass() knows a field that V8 has seen one class in");
    expect(HiddenClass::of(of("var p = { mixed: 1 }; p.mixed = 'a'; p")).descriptors()[0].details.representation() ==
               Representation::kAny,
           "a field that has had two kinds of value takes any");
    expect(!HiddenClass::of(of("var old = { widened: 1 }; old")).isDeprecated() &&
               HiddenClass::of(of("({ widened: 0.5 }); old")).isDeprecated(),
           "isDeprecated() knows a class that has been replaced");
  }

  void checkElements() {
    const auto kindOf = [&](const char* source) { return HiddenClass::of(of(source)).elements(); };
    expect(kindOf("[1]") == Elements::kSmis && kindOf("[1, , 1]") == Elements::kHoleySmis &&
               kindOf("[{}]") == Elements::kValues && kindOf("[{}, , 1]") == Elements::kHoleyValues &&
               kindOf("[0.5]") == Elements::kDoubles && kindOf("[0.5, , 1]") == Elements::kHoleyDoubles &&
               kindOf("Object.preventExtensions([{}])") > Elements::kHoleyDoubles &&
               kindOf("Object.freeze([{}, , 1])") == Elements::kLastFrozen,
           "heap_layout.h has the kinds of elements");
    expect(itemsOf(wordsOf(of("[1, , 1]"))[kElementsWord])[1] == rootOf(isolate_, Root::kHole) &&
               itemsOf(wordsOf(of("[0.5, , 1]"))[kElementsWord])[1] == kHoleAmongDoubles,
           "heap_layout.h has the marks of holes");
    expect(wordsOf(of("[1, 2]"))[kOwnWord] == toSmi(2) && HiddenClass::of(of("[]")).propertyCount() == 1,
           "an array has its length, and no other property");
  }

  void checkTables() {
    const auto valuesOf = [&](Dictionary dictionary, auto placeOf) {
      std::string values(20, ' ');
      for (const auto& entry : dictionary.entries()) {
        if (entry.key == rootOf(isolate_, Root::kUndefined) || entry.key == rootOf(isolate_, Root::kHole)) continue;
        if (entry.details.isEnumerable() && !entry.details.isAccessor())
          values.at(placeOf(entry)) = static_cast<char>('0' + smiValue(entry.value));
      }
      std::erase(values, ' ');
      return values + "/" + std::to_string(dictionary.size());
    };
    const Tagged object = of(R"(
        var d = { __proto__: null, z: 1, gone: 0, a: 2, get g() {}, m: 3, 9e8: 5, 1e8: 4 };
        delete d.gone;
        Object.defineProperty(d, "hidden", { value: 6 }))");
    expect(HiddenClass::of(object).isDictionary() &&
               valuesOf(Dictionary::ofNames(object), [](auto& entry) { return entry.details.order(); }) == "123/5",
           "heap_layout.h has the dictionary of names");
    expect(valuesOf(Dictionary::ofIndices(object), [](auto& entry) { return smiValue(entry.key) / 100'000'000; }) ==
               "45/2",
           "heap_layout.h has the dictionary of indices");
    const auto entries = entriesOf(of("var m = new Map([[1, 2], [3, 4], [5, 6]]); m.delete(3); m"), 2);
    expect(entries.size() == 9 && entries[3] == heap_.sample(HeapMaker::kDeletedEntry) && entries[7] == toSmi(6),
           "heap_layout.h has the table of a Map");
  }

  void checkCollector() {
    const v8::HandleScope scope(isolate_);
    isolate_->LowMemoryNotification();
    const auto young = v8::PrimitiveArray::New(isolate_, 1);
    const AllocationArea& area = AllocationArea::of(isolate_);
    expect(area.top == wordsOf(taggedOf(young)) + 3 && area.top <= area.limit,
           "a new list comes from the AllocationArea");
    expect(!isWatched(taggedOf(young)), "a young object is not watched");
    const auto large = v8::PrimitiveArray::New(isolate_, kLargestMovingObject / sizeof(Tagged));
    const Tagged before = taggedOf(large);
    expect(!isWatched(before) && bytesOfLargeObjects(isolate_) > kLargestMovingObject,
           "a large list is young at first");
    heap_.stack.push(taggedOf(young));
    for (int i = 0; i < 2; i++) isolate_->LowMemoryNotification();
    expect(isWatched(taggedOf(young)), "an old object is watched");
    expect(heap_.stack.pop() == taggedOf(young), "the collector updates Roots");
    expect(taggedOf(large) == before, "a large object does not move");
  }

  void checkMaking() {
    expect(heap_.isReady(), "HeapMaker finds its samples");
    const auto text = [&](std::string_view characters) { return heap_.string(asBytes(characters), false); };
    expectMade(text("key"), "it === 'key' && ({ key: 1 })[it] === 1");
    expectMade(heap_.string(asBytes("\xac\x20"), true), "it === '€'");
    expectMade(heap_.number(1.5), "it === 1.5");
    expectMade(heap_.arrayOfIntegers(bytesOf(std::array{1, -2})), "it.push(0.5) === 3 && it.join() === '1,-2,0.5'");
    expectMade(heap_.arrayOfDoubles(bytesOf(kHoleAmongDoubles)), "it.length === 1 && Number.isNaN(it[0])");
    for (const Root root : {Root::kHole, Root::kNull}) heap_.stack.push(rootOf(isolate_, root));
    expectMade(heap_.array(2, true), "it.length === 2 && !(0 in it) && it[1] === null");

    for (const size_t width : {1, 2}) {
      for (int i = 0; i < 1000; i++) {
        heap_.stack.push(i % 2 == 0 ? toSmi(-i * 7919) : text(std::to_string(i)));
        if (width == 2) heap_.stack.push(toSmi(i));
      }
      heap_.stack.push(of("globalThis.key = {}"));
      if (width == 2) heap_.stack.push(toSmi(0));
      expectMade(heap_.collection(1001, width), R"(
          it.size === 1001 && it.delete(key) && [...it.keys()].every((_, i) => it.delete(i % 2 ? `${i}` : -i * 7919)))");
    }

    Roots hiddenClass(isolate_);
    const std::array<std::u16string, 2> keys{u"first", u"__proto__"};
    heap_.stack.push(heap_.number(0.5));
    heap_.stack.push(text("text"));
    hiddenClass.push(heap_.classFor(keys));
    heap_.stack.last(2)[0] = toSmi(2);
    expectMade(heap_.object(hiddenClass[0], 2),
               R"((it.first += 0.5) && JSON.stringify(it) === '{"first":2.5,"__proto__":"text"}')");
    expectMade(heap_.blankFor(hiddenClass[0]), "Reflect.ownKeys(it).length === 0 && it instanceof Object");

    std::vector<std::u16string> many;
    for (size_t i = 0; i < HeapMaker::kMostFields; i++) {
      many.emplace_back(i + 1, u'k');
      heap_.stack.push(toSmi(0));
    }
    expect(heap_.classFor(many) != kNothing, "an object can begin with kMostFields");
  }

 private:
  /** Until the next call. */
  Tagged of(const std::string& source) { return taggedOf(evaluate(isolate_, source)); }

  void expectMade(Tagged value, const std::string& test) {
    if (value == kNothing) return expect(false, "HeapMaker makes a value for which " + test);
    heap_.stack.push(value);
    isolate_->LowMemoryNotification();
    const auto function = evaluate(isolate_, "(it) => " + test).As<v8::Function>();
    auto argument = handleTo<v8::Value>(heap_.stack.last(1)[0]);
    auto result = function->Call(isolate_->GetCurrentContext(), function, 1, &argument);
    expect(result.ToLocalChecked()->IsTrue(), "HeapMaker makes a value for which " + test);
    heap_.stack.pop();
  }

  v8::Isolate* isolate_;
  HeapMaker heap_;
};

}  // namespace

void checkHeap(v8::Isolate* isolate) {
  checkExportedNumbers();
  Checker checker(isolate);
  checker.checkTypes();
  checker.checkStrings();
  checker.checkFields();
  checker.checkElements();
  checker.checkTables();
  checker.checkCollector();
  checker.checkMaking();
}

}  // namespace bulkhead::libnode
