// Compares v8_inspector.h with the virtual tables in libnode, and then holds one conversation through it.
#include <dlfcn.h>
#include <v8-initialization.h>

#include <algorithm>
#include <bit>
#include <fstream>
#include <map>
#include <string>

#include "js-api/libnode/check/check.h"
#include "js-api/libnode/v8_inspector.h"

namespace bulkhead::libnode {
namespace {

using v8_inspector::StringView;
using v8_inspector::V8Inspector;
using v8_inspector::V8InspectorClient;
using v8_inspector::V8InspectorSession;

/** Where a virtual method stands: https://itanium-cxx-abi.github.io/cxx-abi/abi.html#member-function-pointers */
size_t slotOf(auto method) { return std::bit_cast<std::array<size_t, 2>>(method)[0] / sizeof(void*); }

/** The virtual tables of the loaded library, read by the names of its symbols. */
class Tables {
 public:
  explicit Tables(const char* symbolFile) {
    Dl_info library{};
    dladdr(v8::V8::GetVersion(), &library);
    std::ifstream file(symbolFile);
    uintptr_t offset = 0;
    char kind = 0;
    for (std::string name; std::getline(file >> std::hex >> offset >> kind >> std::ws, name);) {
      if (name.contains("inspector::")) names_.emplace(reinterpret_cast<uintptr_t>(library.dli_fbase) + offset, name);
    }
  }

  bool allMatched() const { return allMatched_; }

  /** Goes on to the table of the class that `name` ends in. */
  void open(const std::string& name) {
    className_ = name;
    const auto found = std::ranges::find_if(names_, [&](const auto& symbol) {
      return symbol.second.starts_with("vtable for ") && symbol.second.ends_with("::" + name);
    });
    // The methods come after an offset and the type's information.
    slots_ = found == names_.end() ? nullptr : reinterpret_cast<const uintptr_t*>(found->first) + 2;
  }

  /** `signature` leaves out V8's namespaces. */
  void match(auto method, const std::string& signature) {
    note(has(slotOf(method), "::" + signature), "has " + signature + " where v8_inspector.h puts it");
  }

  /** For a class that we implement, since V8 may call any of its methods. */
  void matchEnd(auto lastMethod) { note(!has(slotOf(lastMethod) + 1, ")"), "has no more methods than v8_inspector.h"); }

 private:
  bool has(size_t slot, std::string_view ending) const {
    if (slots_ == nullptr) return false;
    // Functions with the same code share an address.
    const auto [first, last] = names_.equal_range(slots_[slot]);
    return std::any_of(first, last, [&](const auto& symbol) { return shortened(symbol.second).ends_with(ending); });
  }

  static std::string shortened(std::string name) {
    for (const std::string_view prefix : {"v8_inspector::", "v8::", "std::"}) {
      for (size_t at = 0; (at = name.find(prefix, at)) != std::string::npos;) name.erase(at, prefix.size());
    }
    return name;
  }

  void note(bool holds, const std::string& claim) {
    expect(holds, className_ + " " + claim);
    allMatched_ = allMatched_ && holds;
  }

  std::multimap<uintptr_t, std::string> names_;
  std::string className_;
  const uintptr_t* slots_ = nullptr;
  bool allMatched_ = true;
};

StringView viewOf(std::string_view ascii) {
  return {.is8Bit = true, .length = ascii.size(), .characters = ascii.data()};
}

class Debugger final : public V8InspectorClient, public V8Inspector::Channel {
 public:
  std::string heard;

 private:
  void runMessageLoopOnPause(int /*group*/) override {}
  void quitMessageLoopOnPause() override {}
  v8::Local<v8::Context> ensureDefaultContextInGroup(int /*group*/) override { return {}; }
  double currentTimeMs() override { return 0; }
  Text resourceNameToUrl(const StringView& /*name*/) override { return nullptr; }
  int64_t generateUniqueId() override { return 1; }

  void sendResponse(int /*id*/, Text message) override { sendNotification(std::move(message)); }
  void sendNotification(Text message) override {
    const StringView text = message->string();
    if (text.is8Bit) heard.append(static_cast<const char*>(text.characters), text.length);
  }
};

}  // namespace

bool checkInspectorTables(const char* symbolFile) {
  Tables tables(symbolFile);
  tables.open("V8InspectorImpl");
  tables.match(&V8Inspector::contextCreated, "contextCreated(V8ContextInfo const&)");
  tables.match(&V8Inspector::exceptionThrown,
               "exceptionThrown(Local<Context>, StringView, Local<Value>, StringView, StringView, unsigned int, "
               "unsigned int, unique_ptr<V8StackTrace, default_delete<V8StackTrace> >, int)");
  tables.match(&V8Inspector::connect,
               "connect(int, V8Inspector::Channel*, StringView, V8Inspector::ClientTrustLevel, "
               "V8Inspector::SessionPauseState)");

  tables.open("V8InspectorSessionImpl");
  tables.match(&V8InspectorSession::dispatchProtocolMessage, "dispatchProtocolMessage(StringView)");
  tables.match(&V8InspectorSession::schedulePauseOnNextStatement,
               "schedulePauseOnNextStatement(StringView, StringView)");
  tables.match(&V8InspectorSession::breakProgram, "breakProgram(StringView, StringView)");

  // The last two are Node's own subclasses of what we implement.
  using Channel = V8Inspector::Channel;
  const std::string text = "unique_ptr<StringBuffer, default_delete<StringBuffer> >";
  tables.open("ChannelImpl");
  tables.match(&Channel::sendResponse, "sendResponse(int, " + text + ")");
  tables.match(&Channel::sendNotification, "sendNotification(" + text + ")");
  tables.match(&Channel::flushProtocolNotifications, "flushProtocolNotifications()");

  using Client = V8InspectorClient;
  tables.open("NodeInspectorClient");
  tables.match(&Client::runMessageLoopOnPause, "runMessageLoopOnPause(int)");
  tables.match(&Client::runMessageLoopOnInstrumentationPause, "runMessageLoopOnInstrumentationPause(int)");
  tables.match(&Client::quitMessageLoopOnPause, "quitMessageLoopOnPause()");
  tables.match(&Client::deepSerialize, "deepSerialize(Local<Value>, int, Local<Object>)");
  tables.match(&Client::valueSubtype, "valueSubtype(Local<Value>)");
  tables.match(&Client::descriptionForValueSubtype, "descriptionForValueSubtype(Local<Context>, Local<Value>)");
  tables.match(&Client::isInspectableHeapObject, "isInspectableHeapObject(Local<Object>)");
  tables.match(&Client::ensureDefaultContextInGroup, "ensureDefaultContextInGroup(int)");
  tables.match(&Client::memoryInfo, "memoryInfo(Isolate*, Local<Context>)");
  tables.match(&Client::currentTimeMs, "currentTimeMS()");
  tables.match(&Client::canExecuteScripts, "canExecuteScripts(int)");
  tables.match(&Client::resourceNameToUrl, "resourceNameToUrl(StringView const&)");
  tables.match(&Client::generateUniqueId, "generateUniqueId()");
  tables.matchEnd(&Client::slot33);
  return tables.allMatched();
}

void checkInspectorAnswers(v8::Isolate* isolate, v8::Local<v8::Context> context) {
  constexpr int kGroup = 7;
  Debugger debugger;
  const auto inspector = V8Inspector::create(isolate, &debugger);
  inspector->contextCreated({.context = context,
                             .group = kGroup,
                             .name = viewOf("a"),
                             .origin = viewOf("b"),
                             .auxiliaryData = viewOf(R"({"c":1})"),
                             .hasMemoryOnConsole = false});
  const auto session =
      inspector->connect(kGroup, &debugger, {}, V8Inspector::kFullyTrusted, V8Inspector::kNotWaitingForDebugger);
  session->dispatchProtocolMessage(viewOf(R"({"id":1,"method":"Runtime.enable"})"));
  session->dispatchProtocolMessage(
      viewOf(R"({"id":2,"method":"Runtime.evaluate","params":{"expression":"6 * 7","contextId":1}})"));
  for (const std::string part : {R"("name":"a")", R"("origin":"b")", R"("auxData":{"c":1})", R"("value":42)"}) {
    expect(debugger.heard.contains(part), "the inspector's answers have " + part);
  }
}

}  // namespace bulkhead::libnode
