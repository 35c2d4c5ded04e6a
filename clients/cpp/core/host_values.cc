#include "clients/cpp/core/host_values.h"

#include "clients/cpp/clone/tree.h"

namespace bulkhead::core {

std::vector<uint8_t> encodeConfiguration(const SandboxOptions& options, double hostCalls) {
  Value::Array functions;
  Value::Array asyncFunctions;
  for (const HostFunction& function : options.functions) {
    (function.isAsync ? asyncFunctions : functions).emplace_back(function.name);
  }
  const bool hasModules = options.hasLoadModule || !options.modules.empty();
  return clone::encode(
      Value::Array{std::move(functions), std::move(asyncFunctions), hasModules, options.hasFetch, hostCalls});
}

std::vector<uint8_t> encodeModule(std::optional<std::string_view> source) {
  return clone::encode(source ? Value(*source) : Value());
}

std::vector<uint8_t> encodeResponse(const FetchResponse& response) {
  Value::Array headers;
  for (const auto& [name, value] : response.headers) headers.emplace_back(Value::Array{name, value});
  Value body = nullptr;
  if (response.body) body = Value::Bytes(response.body->begin(), response.body->end());
  return clone::encode(Value::Array{response.status, response.statusText, std::move(headers), std::move(body)});
}

std::optional<FetchRequest> decodeRequest(Bytes clone, size_t maxBytes) {
  try {
    const Value parts = clone::decode(clone, maxBytes);
    FetchRequest request{.method = parts[size_t{0}].asString(), .url = parts[1].asString()};
    for (const Value& header : parts[2].asArray()) {
      request.headers.emplace_back(header[size_t{0}].asString(), header[1].asString());
    }
    if (!parts[3].isNull()) request.body = asText(parts[3].as<Value::Bytes>());
    return request;
  } catch (const clone::CloneFault&) {
    return std::nullopt;
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

}  // namespace bulkhead::core
