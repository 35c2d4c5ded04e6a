#pragma once

#include <unordered_map>
#include <unordered_set>

#include "js-api/binding.h"

namespace bulkhead::js {

class Recorder;

/** Numbers the places in the script's own files for a trace, and describes each to the recorder when it is new. */
class Places {
 public:
  /** Zero stands for the runtime's own code, and for none. */
  using Id = uint32_t;

  Places(v8::Isolate* isolate, Recorder& recorder) : isolate_(isolate), recorder_(recorder) {}

  Id ofFunction(Value callback);
  /** The innermost frame of the script's own. */
  Id ofCaller();
  /** The frame that has `above` others on top of it. */
  Id ofFrame(int above);

  /** What the trace calls the script of this name. */
  static std::string fileOf(std::string name);

 private:
  Id of(v8::Local<v8::StackFrame> frame);
  /** `describe` gives the file, the function and the line. */
  template <typename Describe>
  Id find(int script, int position, Describe describe);

  v8::Isolate* isolate_;
  Recorder& recorder_;
  std::unordered_set<int> runtimeScripts_;
  /** By script and position. */
  std::unordered_map<uint64_t, Id> known_;
};

}  // namespace bulkhead::js
