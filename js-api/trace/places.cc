#include "js-api/trace/places.h"

#include <fmt/format.h>

#include "js-api/errors/errors.h"
#include "js-api/trace/recorder.h"

namespace bulkhead::js {
namespace {

/** The runtime's own frames between a script's call and the native one are fewer than this. */
constexpr int kFramesSearched = 24;
constexpr size_t kLongestFile = 1000;
constexpr size_t kLongestFunction = 80;

}  // namespace

std::string Places::fileOf(std::string name) {
  // A data: URL is its whole script, and of any other name the end says most.
  if (name.starts_with("data:")) return fmt::format("data:{:06x}", std::hash<std::string>()(name) & 0xffffff);
  return name.erase(0, name.size() - std::min(name.size(), kLongestFile));
}

template <typename Describe>
Places::Id Places::find(int script, int position, Describe describe) {
  if (runtimeScripts_.contains(script)) return 0;
  const uint64_t key = (uint64_t{static_cast<uint32_t>(script)} << 32) | static_cast<uint32_t>(position);
  if (const auto found = known_.find(key); found != known_.end()) return found->second;

  const auto text = [this](Value name) { return !name.IsEmpty() && name->IsString() ? toUtf8(isolate_, name) : ""; };
  const auto [file, function, line] = describe();
  std::string name = text(file);
  if (name.empty()) return 0;
  // WebAssembly has no lines to show, and the parser of Node.js's `fetch` is made of it.
  if (isRuntimeScript(name) || name.starts_with("wasm://")) {
    runtimeScripts_.insert(script);
    return 0;
  }
  std::string brief = text(function).substr(0, kLongestFunction);
  std::ranges::replace(brief, '\n', ' ');
  recorder_.write({.kind = ipc::TraceRecord::kPlace, .number = static_cast<uint64_t>(line)},
                  fmt::format("{}\n{}", brief, fileOf(std::move(name))));
  const auto id = static_cast<Id>(known_.size() + 1);
  known_.emplace(key, id);
  return id;
}

Places::Id Places::ofFunction(Value callback) {
  if (callback.IsEmpty() || !callback->IsFunction()) return 0;
  const v8::HandleScope scope(isolate_);
  auto function = callback.As<v8::Function>();
  while (function->GetBoundFunction()->IsFunction()) function = function->GetBoundFunction().As<v8::Function>();
  // Negative, to differ from a frame's.
  return find(function->ScriptId(), ~function->GetScriptStartPosition(), [&] {
    return std::tuple(function->GetScriptOrigin().ResourceName(), function->GetDebugName(),
                      function->GetScriptLineNumber() + 1);
  });
}

Places::Id Places::of(v8::Local<v8::StackFrame> frame) {
  return find(frame->GetScriptId(), frame->GetSourcePosition(),
              [&] { return std::tuple(frame->GetScriptName(), frame->GetFunctionName(), frame->GetLineNumber()); });
}

Places::Id Places::ofCaller() {
  const v8::HandleScope scope(isolate_);
  const auto stack = v8::StackTrace::CurrentStackTrace(isolate_, kFramesSearched);
  for (int i = 0; i < stack->GetFrameCount(); i++) {
    if (const Id place = of(stack->GetFrame(isolate_, i))) return place;
  }
  return 0;
}

Places::Id Places::ofFrame(int above) {
  const v8::HandleScope scope(isolate_);
  const auto stack = v8::StackTrace::CurrentStackTrace(isolate_, above + 1);
  return stack->GetFrameCount() > above ? of(stack->GetFrame(isolate_, above)) : 0;
}

}  // namespace bulkhead::js
