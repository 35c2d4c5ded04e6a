#include "supervisor/front/inspector/attachment.h"

#include <climits>
#include <nlohmann/json.hpp>

#include "supervisor/front/inspector/inspector.h"
#include "supervisor/front/inspector/target.h"
#include "supervisor/tabs/context.h"

namespace bulkhead {
namespace {

using nlohmann::json;

// The codes of JSON-RPC.
constexpr int kInvalidRequest = -32600;
constexpr int kServerError = -32000;

std::string toText(const json& message) { return message.dump(-1, ' ', false, json::error_handler_t::replace); }

json failure(int id, int code, std::string_view message) {
  return {{"id", id}, {"error", {{"code", code}, {"message", message}}}};
}

bool isId(const json& id) {
  return id.is_number_integer() && id.get<double>() >= INT_MIN && id.get<double>() <= INT_MAX;
}

json event(std::string_view method, json params) { return {{"method", method}, {"params", std::move(params)}}; }

}  // namespace

Attachment::Attachment(Target& target, Outlet outlet, bool isRelayed)
    : target_(&target), outlet_(std::move(outlet)), isRelayed_(isRelayed), session_(target.attach(*this)) {}

Attachment::~Attachment() {
  if (target_ == nullptr) return;
  // Nobody else has been told that it waits.
  if (isRelayed_) target_->letStart(false);
  target_->detach(session_);
}

void Attachment::onTargetEnded() {
  target_ = nullptr;
  std::exchange(outlet_.close, nullptr)();
}

void Attachment::post(const json& message) const { std::ignore = send(toText(message)); }

void Attachment::receive(std::string message) {
  if (target_ == nullptr) return;
  int id = 0;
  try {
    const json request = json::parse(message);
    if (!isId(request.at("id"))) return post(failure(id, kInvalidRequest, "The id must be an integer of 32 bits"));
    id = request["id"];
    const std::string method = request.at("method");
    if (method.starts_with("NodeWorker.")) {
      const std::string error =
          serveWorkerDomain(method, request.contains("params") ? request["params"] : json::object());
      return post(error.empty() ? json{{"id", id}, {"result", json::object()}} : failure(id, kServerError, error));
    }
    if (!target_->pass(session_, {.id = id, .method = method, .text = std::move(message)})) {
      return post(failure(id, kServerError, "The context has too many commands waiting"));
    }
    // A debugger that follows workers has set its breakpoints by now, and wants no stop in each.
    if (method == "Runtime.runIfWaitingForDebugger") target_->letStart(!isRelayed_);
  } catch (const json::exception& error) {
    post(failure(id, kInvalidRequest, error.what()));
  }
}

std::string Attachment::serveWorkerDomain(std::string_view method, const json& params) {
  if (method == "NodeWorker.enable") {
    holdsWorkers_ = params.value("waitForDebuggerOnStart", false);
    // The outer attachment has the workers of a worker too.
    if (isRelayed_ || std::exchange(followsWorkers_, true)) return "";
    for (const Context* member : target_->context().family()) {
      Target* worker = target_->inspector().targetOf(*member);
      if (worker != nullptr && worker != target_) follow(*worker);
    }
    return "";
  }
  if (method == "NodeWorker.disable") {
    followsWorkers_ = false;
    workers_.clear();
    return "";
  }
  if (method != "NodeWorker.detach" && method != "NodeWorker.sendMessageToWorker") return "There is no such method";
  const std::string worker = params.at("sessionId");
  if (!workers_.contains(worker)) return "There is no such worker";
  if (method == "NodeWorker.detach") {
    drop(worker);
  } else {
    workers_.at(worker)->receive(params.at("message"));
  }
  return "";
}

void Attachment::follow(Target& worker) {
  const std::string id = std::to_string(worker.context().id());
  const auto relay = [this, id](std::string message) {
    return send(
        toText(event("NodeWorker.receivedMessageFromWorker", {{"sessionId", id}, {"message", std::move(message)}})));
  };
  workers_[id] = std::make_unique<Attachment>(worker, Outlet{.send = relay, .close = [this, id] { drop(id); }}, true);
  const json info{
      {"workerId", id}, {"type", "worker"}, {"title", worker.context().script().label}, {"url", worker.url()}};
  post(event("NodeWorker.attachedToWorker",
             {{"sessionId", id}, {"workerInfo", info}, {"waitingForDebugger", worker.isWaiting()}}));
}

void Attachment::drop(const std::string& worker) {
  workers_.erase(worker);
  post(event("NodeWorker.detachedFromWorker", {{"sessionId", worker}}));
}

}  // namespace bulkhead
