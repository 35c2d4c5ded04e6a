#pragma once

#include <v8-context.h>

#include <string>
#include <string_view>

namespace bulkhead::libnode {

/** Prints `claim` unless it holds, and then the build fails. */
void expect(bool holds, std::string_view claim);

v8::Local<v8::Value> evaluate(v8::Isolate* isolate, const std::string& source);

/** heap_layout.h and heap_maker.h. */
void checkHeap(v8::Isolate* isolate);

/** ada, llhttp and simdutf. */
void checkLibraries();

/** `symbolFile` has what `nm --demangle` says of libnode. False if it would not be safe to call the inspector. */
bool checkInspectorTables(const char* symbolFile);
void checkInspectorAnswers(v8::Isolate* isolate, v8::Local<v8::Context> context);

}  // namespace bulkhead::libnode
