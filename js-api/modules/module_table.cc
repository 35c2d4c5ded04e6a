#include "js-api/modules/module_table.h"

#include "js-api/modules/modules.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

v8::MaybeLocal<v8::Promise> importDynamically(v8::Local<v8::Context> /*context*/, v8::Local<v8::Data> /*options*/,
                                              Value referrer, v8::Local<v8::String> specifier,
                                              v8::Local<v8::FixedArray> attributes) {
  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  Value promise;
  if (!Realm::of(isolate)
           .call(Hook::kImportDynamically, {specifier, referrer, typeAttribute(isolate, attributes, 2)})
           .ToLocal(&promise)) {
    return {};
  }
  return promise.As<v8::Promise>();
}

void fillImportMeta(v8::Local<v8::Context> /*context*/, v8::Local<v8::Module> module, v8::Local<v8::Object> meta) {
  Realm& realm = Realm::of(v8::Isolate::GetCurrent());
  realm.call(Hook::kFillImportMeta, {meta, module->GetResourceName()});
}

}  // namespace

void ModuleTable::installCallbacks(v8::Isolate* isolate) {
  isolate->SetHostImportModuleDynamicallyCallback(importDynamically);
  isolate->SetHostInitializeImportMetaObjectCallback(fillImportMeta);
}

uint32_t ModuleTable::add(v8::Isolate* isolate, v8::Local<v8::Module> module) {
  if (freeNumbers_.empty()) {
    freeNumbers_.push_back(entries_.size());
    entries_.emplace_back();
  }
  const uint32_t number = freeNumbers_.back();
  freeNumbers_.pop_back();
  entries_[number].module.Reset(isolate, module);
  byHash_.emplace(module->GetIdentityHash(), number);
  return number;
}

void ModuleTable::forget(v8::Isolate* isolate, uint32_t number) {
  auto found = byHash_.find(at(number).module.Get(isolate)->GetIdentityHash());
  while (found->second != number) ++found;
  byHash_.erase(found);
  entries_[number] = {};
  freeNumbers_.push_back(number);
}

uint32_t ModuleTable::numberOf(v8::Local<v8::Module> module) const {
  auto found = byHash_.find(module->GetIdentityHash());
  while (entries_[found->second].module != module) ++found;
  return found->second;
}

}  // namespace bulkhead::js
