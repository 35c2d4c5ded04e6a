#pragma once

#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>

#include "ipc/context/link.h"
#include "js-api/libnode/v8_inspector.h"

namespace bulkhead {

inline v8_inspector::StringView viewOf(std::string_view ascii) {
  return {.is8Bit = true, .length = ascii.size(), .characters = ascii.data()};
}

/** One debugger's session with V8's inspector. It keeps the runtime's own code out of the debugger's way. */
class Conversation final : v8_inspector::V8Inspector::Channel {
 public:
  static constexpr int kContextGroup = 1;

  Conversation(v8_inspector::V8Inspector& inspector, ipc::Link& link, uint32_t number);

  void dispatch(std::string_view method, std::string_view message);
  /** For a command that V8 does not get to see. */
  void answer(int id, const char* field, nlohmann::json value);
  void pauseAtFirstLine();
  /** Answers a `Debugger.pause`, and returns when the pause is over. */
  void pauseHere(int id);
  /** The debugger has gone. Unlike destroying it, this is safe while one of its commands still runs. */
  void hangUp();

 private:
  void sendResponse(int id, std::unique_ptr<v8_inspector::StringBuffer> message) override;
  void sendNotification(std::unique_ptr<v8_inspector::StringBuffer> message) override;

  void skipRuntime(nlohmann::json command);
  std::string withoutRuntimeFrames(std::string_view paused) const;
  void send(std::string_view message);

  ipc::Link& link_;
  uint32_t number_;
  /** The ids of the runtime's scripts, of which the debugger is not told. */
  std::set<std::string> hidden_;
  std::unique_ptr<v8_inspector::V8InspectorSession> session_;
};

}  // namespace bulkhead
