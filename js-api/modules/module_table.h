#pragma once

#include <unordered_map>
#include <vector>

#include "js-api/binding.h"

namespace bulkhead::js {

/** V8's modules are not values, so TypeScript knows each by its number here. */
class ModuleTable {
 public:
  struct Entry {
    v8::Global<v8::Module> module;
    /** In the order of the module's requests. */
    std::vector<uint32_t> imports;
  };

  static void installCallbacks(v8::Isolate* isolate);

  uint32_t add(v8::Isolate* isolate, v8::Local<v8::Module> module);
  /** Its number is used again. */
  void forget(v8::Isolate* isolate, uint32_t number);
  Entry& at(uint32_t number) { return entries_.at(number); }
  uint32_t numberOf(v8::Local<v8::Module> module) const;

  /** A classic script, between being compiled and being run. */
  v8::Global<v8::Script> compiledScript;

 private:
  std::vector<Entry> entries_;
  std::vector<uint32_t> freeNumbers_;
  std::unordered_multimap<int, uint32_t> byHash_;
};

}  // namespace bulkhead::js
