#pragma once

#include <array>
#include <memory>
#include <utility>

#include "ipc/base/system.h"
#include "ipc/debugging/trace.enums.h"
#include "js-api/atomics/waiters.h"
#include "js-api/binding.h"
#include "js-api/clone/buffers.h"
#include "js-api/embedding/embedding.h"
#include "js-api/errors/rejections.h"
#include "js-api/io/io.h"
#include "js-api/modules/module_table.h"
#include "js-api/natives.enums.h"
#include "js-api/surroundings.h"
#include "js-api/timers/timer_queue.h"

namespace bulkhead::js {

class RealNode;
class Recorder;

namespace clone {
struct Workspace;
}

/** A global object with its APIs' state. It is made in the zygote, and gets its surroundings after the fork. */
class Realm {
 public:
  /** The isolate must be entered. `hooks` has a function for each `Hook` that its kind of context uses. */
  Realm(v8::Isolate* isolate, v8::Local<v8::Context> context, v8::Local<v8::Object> hooks, Bytes bundles);
  Realm(const Realm&) = delete;
  Realm& operator=(const Realm&) = delete;

  static Realm& of(v8::Isolate* isolate) { return *static_cast<Realm*>(isolate->GetData(0)); }
  static Realm& of(Call call) { return of(call.GetIsolate()); }

  void attach(Surroundings& surroundings) { surroundings_ = &surroundings; }
  Surroundings& surroundings() const { return *surroundings_; }
  void embed(Embedding& embedding) { embedding_ = &embedding; }
  Embedding& embedding() const { return *embedding_; }
  v8::Isolate* isolate() const { return isolate_; }
  v8::Local<v8::Context> context() const { return context_.Get(isolate_); }

  /** Without a TryCatch above it, an exception is reported as uncaught. */
  v8::MaybeLocal<v8::Value> call(Hook hook, std::initializer_list<Value> arguments = {}) const;

  /** The same for a hook that runs the script's own code, as the body of a task. */
  void callInTask(Hook hook, std::initializer_list<Value> arguments) const;

  /** One callback of the event loop, and then the ticks and microtasks that it led to. */
  void runTask(Hook hook, std::initializer_list<Value> arguments = {});
  /** For a task that does not go through `runTask`, or has work to do before that. */
  void beginTask(ipc::Phase phase) const {
    if (recorder != nullptr) traceBeginning(phase);
  }
  void endTask();
  /** Does the same if the task has left nothing to run, which is quicker. False if it has. */
  bool endQuietTask();

  /** The script is over: reports what it left unfinished, and exits. */
  [[noreturn]] void finish();

  void throwDomException(const char* name, std::string_view message) const;

  /** The archive of lazy/archive.h. */
  const Bytes bundles;
  /** V8 needs more stack to read a deep value than to write it. */
  struct {
    uintptr_t usual = 0;
    uintptr_t deep = 0;
  } stackLimits;
  /** What `performance.now()` counts from. */
  Clock::time_point timeOrigin;
  double now() const { return Milliseconds(Clock::now() - timeOrigin).count(); }
  TimerQueue timers;
  size_t pendingImmediates = 0;
  bool hasTicks = false;
  /** `close()` was called, so the running task is the last. */
  bool closing = false;
  Rejections rejections;
  ModuleTable modules;
  /** Made by the first clone. */
  std::shared_ptr<clone::Workspace> cloning;
  Buffers buffers{*this};
  Waiters waiters{*this};
  Io io{*this};
  /** Null unless the context is traced. */
  Recorder* recorder = nullptr;
  /** Null for the web kind. */
  RealNode* node = nullptr;
  /** Node.js puts this on those of its objects that are no plain data, and have no internal field either. */
  v8::Global<v8::Private> platformMark;

 private:
  void traceBeginning(ipc::Phase phase) const;

  v8::Isolate* isolate_;
  v8::Global<v8::Context> context_;
  v8::MicrotaskQueue* microtasks_;
  std::array<v8::Global<v8::Function>, kHookNames.size()> hooks_;
  Surroundings* surroundings_ = nullptr;
  Standalone standalone_{*this};
  Embedding* embedding_ = &standalone_;
};

}  // namespace bulkhead::js
