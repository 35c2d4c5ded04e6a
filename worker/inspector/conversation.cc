#include "worker/inspector/conversation.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "ipc/debugging/debugging.capnp.h"
#include "js-api/errors/errors.h"

namespace bulkhead {
namespace {

using nlohmann::json;
using v8_inspector::StringBuffer;
using v8_inspector::V8Inspector;

/** Of the commands that we give V8 ourselves. */
constexpr int kOwnId = INT32_MIN;
constexpr size_t kPartBytes = 256 * kKiB;

/** V8 answers JSON in JSON, with all that is not ASCII escaped. */
std::string_view textOf(const StringBuffer& message) {
  return {static_cast<const char*>(message.string().characters), message.string().length};
}

std::string toText(const json& message) { return message.dump(-1, ' ', true, json::error_handler_t::replace); }

}  // namespace

Conversation::Conversation(V8Inspector& inspector, ipc::Link& link, uint32_t number)
    : link_(link),
      number_(number),
      session_(inspector.connect(kContextGroup, this, {}, V8Inspector::kFullyTrusted,
                                 V8Inspector::kNotWaitingForDebugger)) {}

void Conversation::dispatch(std::string_view method, std::string_view message) {
  constexpr std::string_view kSetPatterns = "Debugger.setBlackboxPatterns";
  if (method == kSetPatterns) {
    json command = json::parse(message);
    if (command["params"].is_object() && command["params"]["patterns"].is_array()) return skipRuntime(command);
  }
  session_->dispatchProtocolMessage(viewOf(message));
  if (method == "Debugger.enable") skipRuntime({{"id", kOwnId}, {"method", kSetPatterns}});
}

void Conversation::skipRuntime(json command) {
  command["params"]["patterns"].push_back(fmt::format("^({}|{})", js::kRuntimeScheme, js::kNodeScheme));
  session_->dispatchProtocolMessage(viewOf(toText(command)));
}

void Conversation::answer(int id, const char* field, json value) {
  sendResponse(id, StringBuffer::create(viewOf(toText({{"id", id}, {field, std::move(value)}}))));
}

void Conversation::pauseAtFirstLine() {
  session_->schedulePauseOnNextStatement(viewOf("Break on start"), viewOf("{}"));
}

void Conversation::pauseHere(int id) {
  answer(id, "result", json::object());
  session_->breakProgram(viewOf("other"), {});
}

void Conversation::hangUp() {
  session_->dispatchProtocolMessage(viewOf(toText({{"id", kOwnId}, {"method", "Debugger.disable"}})));
}

void Conversation::sendResponse(int id, std::unique_ptr<StringBuffer> message) {
  if (id == kOwnId) return;
  if (textOf(*message).size() <= wire::MAX_DEBUGGER_MESSAGE) return send(textOf(*message));
  answer(id, "error", {{"code", -32000}, {"message", "The answer is larger than 64 MB"}});
}

void Conversation::sendNotification(std::unique_ptr<StringBuffer> message) {
  const std::string_view text = textOf(*message);
  if (text.size() > wire::MAX_DEBUGGER_MESSAGE) return;
  if (text.starts_with(R"({"method":"Debugger.paused")")) return send(withoutRuntimeFrames(text));
  // A script can choose its `url`, but not this.
  if (text.starts_with(R"({"method":"Debugger.scriptParsed")") &&
      text.contains(fmt::format(R"("embedderName":"{})", js::kRuntimeScheme))) {
    hidden_.insert(json::parse(text)["params"]["scriptId"].get<std::string>());
    return;
  }
  send(text);
}

std::string Conversation::withoutRuntimeFrames(std::string_view paused) const {
  json event = json::parse(paused, nullptr, false);
  // The library refuses the lone surrogates that a script's strings may have.
  if (event.is_discarded()) return std::string(paused);
  auto& frames = event["params"]["callFrames"].get_ref<json::array_t&>();
  std::erase_if(
      frames, [this](const json& frame) { return hidden_.contains(frame["location"]["scriptId"].get<std::string>()); });
  return frames.empty() ? std::string(paused) : toText(event);
}

void Conversation::send(std::string_view message) {
  while (!message.empty()) {
    const std::string_view part = message.substr(0, kPartBytes);
    message.remove_prefix(part.size());
    auto request = link_.supervisor().castAs<wire::Debugging>().sendRequest(ipc::sizeHint(part.size()));
    request.setSession(number_);
    request.setPart(ipc::toWire(asBytes(part)));
    request.setMore(!message.empty());
    link_.call(kj::mv(request));
  }
}

}  // namespace bulkhead
