#pragma once

#include <v8-context.h>

#include <memory>

// libnode exports V8's inspector, but its package has no header for it. Its classes are used through
// their virtual tables alone, so each method here stands at its place in that table, and those that we
// do not call are only counted. check/inspector.cc compares them with the library.

namespace v8_inspector {

struct StringView {
  bool is8Bit = true;
  size_t length = 0;
  const void* characters = nullptr;
};

class StringBuffer {
 public:
  /** Copies the text. */
  [[gnu::visibility("default")]] static std::unique_ptr<StringBuffer> create(StringView text);
  virtual ~StringBuffer() = default;
  virtual StringView string() const = 0;
};

struct V8ContextInfo {
  v8::Local<v8::Context> context;
  int group;
  StringView name;
  StringView origin;
  /** JSON. */
  StringView auxiliaryData;
  bool hasMemoryOnConsole;
};

class V8StackTrace;

/** What V8 calls. A slot that is only numbered takes arguments that need no cleaning up, and ignores them. */
class V8InspectorClient {
 public:
  using Text = std::unique_ptr<StringBuffer>;

  virtual ~V8InspectorClient() = default;
  virtual void runMessageLoopOnPause(int group) = 0;
  virtual void runMessageLoopOnInstrumentationPause(int group) { runMessageLoopOnPause(group); }
  virtual void quitMessageLoopOnPause() = 0;
  virtual void slot5() {}
  virtual void slot6() {}
  virtual void slot7() {}
  virtual void slot8() {}
  virtual void slot9() {}
  virtual Text deepSerialize() { return nullptr; }
  virtual Text valueSubtype() { return nullptr; }
  virtual Text descriptionForValueSubtype() { return nullptr; }
  virtual bool isInspectableHeapObject() { return true; }
  virtual v8::Local<v8::Context> ensureDefaultContextInGroup(int group) = 0;
  virtual void slot15() {}
  virtual void slot16() {}
  virtual void slot17() {}
  virtual void slot18() {}
  virtual void slot19() {}
  virtual v8::MaybeLocal<v8::Value> memoryInfo() { return {}; }
  virtual void slot21() {}
  virtual void slot22() {}
  virtual void slot23() {}
  virtual void slot24() {}
  virtual void slot25() {}
  virtual double currentTimeMs() = 0;
  virtual void slot27() {}
  virtual void slot28() {}
  virtual bool canExecuteScripts() { return true; }
  virtual void slot30() {}
  virtual Text resourceNameToUrl(const StringView& name) = 0;
  virtual int64_t generateUniqueId() = 0;
  virtual void slot33() {}
};

class V8InspectorSession {
 public:
  virtual ~V8InspectorSession() = default;
  virtual void slot2() = 0;
  virtual void dispatchProtocolMessage(StringView message) = 0;
  virtual void slot4() = 0;
  virtual void slot5() = 0;
  virtual void schedulePauseOnNextStatement(StringView reason, StringView details) = 0;
  virtual void slot7() = 0;
  virtual void breakProgram(StringView reason, StringView details) = 0;
};

class V8Inspector {
 public:
  class Channel {
   public:
    virtual ~Channel() = default;
    virtual void sendResponse(int id, std::unique_ptr<StringBuffer> message) = 0;
    virtual void sendNotification(std::unique_ptr<StringBuffer> message) = 0;
    virtual void flushProtocolNotifications() {}
  };

  static constexpr int kFullyTrusted = 1;
  static constexpr int kNotWaitingForDebugger = 1;

  [[gnu::visibility("default")]] static std::unique_ptr<V8Inspector> create(v8::Isolate* isolate,
                                                                            V8InspectorClient* client);
  virtual ~V8Inspector() = default;
  virtual void contextCreated(const V8ContextInfo& info) = 0;
  virtual void slot3() = 0;
  virtual void slot4() = 0;
  virtual void slot5() = 0;
  virtual void slot6() = 0;
  virtual void slot7() = 0;
  virtual void slot8() = 0;
  virtual void slot9() = 0;
  virtual void slot10() = 0;
  virtual void slot11() = 0;
  virtual void slot12() = 0;
  virtual void slot13() = 0;
  virtual void slot14() = 0;
  virtual void slot15() = 0;
  virtual void slot16() = 0;
  virtual void slot17() = 0;
  /** `stack` is a `unique_ptr`, which is passed by its address. */
  virtual unsigned exceptionThrown(v8::Local<v8::Context> context, StringView heading, v8::Local<v8::Value> exception,
                                   StringView details, StringView url, unsigned line, unsigned column,
                                   V8StackTrace*&& stack, int scriptId) = 0;
  virtual void slot19() = 0;
  virtual void slot20() = 0;
  virtual std::unique_ptr<V8InspectorSession> connect(int group, Channel* channel, StringView state, int trust,
                                                      int pauseState) = 0;
};

}  // namespace v8_inspector
