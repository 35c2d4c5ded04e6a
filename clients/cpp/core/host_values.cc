#include "clients/cpp/core/host_values.h"

#include "clients/cpp/clone/tree.h"

namespace bulkhead::core {

std::vector<uint8_t> encodeConfiguration(const SandboxOptions& options) {
  Value::Array functions;
  Value::Array asyncFunctions;
  for (const HostFunction& function : options.functions) {
    (function.isAsync ? asyncFunctions : functions).emplace_back(function.name);
  }
  const bool hasModules = options.hasLoadModule || !options.modules.empty();
  return clone::encode(Value::Array{std::move(functions), std::move(asyncFunctions), hasModules, options.hasFetch,
                                    options.streamsUploads, options.isLive});
}

std::vector<uint8_t> encodeModule(std::optional<std::string_view> source) {
  return clone::encode(source ? Value(*source) : Value());
}

}  // namespace bulkhead::core
