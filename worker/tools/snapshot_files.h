#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "js-api/lazy/archive.h"

// What the two tools that make snapshots share.
namespace bulkhead {

inline std::string readFile(const std::filesystem::path& path) {
  std::stringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

inline bool writeFile(const char* path, std::string_view contents) {
  return (std::ofstream(path, std::ios::binary) << contents).flush().good();
}

[[noreturn]] inline void fail(v8::Isolate* isolate, const v8::TryCatch& failure) {
  const auto stack = failure.StackTrace(isolate->GetCurrentContext()).FromMaybe(failure.Exception());
  fmt::println(stderr, "{}", *v8::String::Utf8Value(isolate, stack));
  std::_Exit(1);
}

/** Compiled code fits only an isolate that starts from the same snapshot as this one. */
inline std::string compileBundles(v8::Isolate* isolate, const std::filesystem::path& folder) {
  const v8::Isolate::Scope current(isolate);
  const v8::HandleScope scope(isolate);
  const v8::Context::Scope entered(v8::Context::New(isolate));
  const v8::TryCatch failure(isolate);
  std::string archive;
  for (const auto& path : std::set<std::filesystem::path>(std::filesystem::directory_iterator(folder), {})) {
    if (!js::appendBundle(isolate, archive, path.stem().native(), readFile(path))) fail(isolate, failure);
  }
  return archive;
}

}  // namespace bulkhead
