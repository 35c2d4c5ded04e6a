// The packets that a host takes from its supervisor. The input picks a sound event and damages it.
#include <capnp/serialize.h>

#include "clients/cpp/core/packets.h"
#include "ipc/embedding/host.capnp.h"
#include "tests/fuzz/fuzz.h"

namespace bulkhead::testing {
namespace {

void fillEvent(Input& input, wire::Event::Builder event) {
  const std::string text = input.ConsumeRandomLengthString(40);
  switch (input.ConsumeIntegralInRange(0, 4)) {
    case 0:
      return event.initHello().initLimits().setCpuMs(input.ConsumeFloatingPoint<double>());
    case 1:
      return event.initRefused().setMessage(text);
    case 2:
      return event.initOutput().setBytes(kj::StringPtr(text).asBytes());
    case 3:
      return event.initUsage().setCpuMs(input.ConsumeFloatingPoint<double>());
    default:
      auto ended = event.initEnded();
      ended.setReason(input.ConsumeBool() ? "memory" : text);
      ended.setError(text);
      ended.setStack(text);
      ended.initUsage();
  }
}

}  // namespace

void fuzz(Input& input) {
  // Small segments make far pointers.
  capnp::MallocMessageBuilder builder(input.ConsumeIntegralInRange(1, 32), capnp::AllocationStrategy::FIXED_SIZE);
  fillEvent(input, builder.initRoot<wire::Event>());
  auto words = capnp::messageToFlatArray(builder);
  auto packet = words.asBytes();
  damage(input, {packet.begin(), packet.size()}, 16);
  try {
    capnp::FlatArrayMessageReader reader(words);
    const core::Event event = core::parseEvent(reader);
    if (const auto* output = std::get_if<core::Event::Output>(&event.what);
        output != nullptr && !output->text.empty()) {
      const Bytes text = asBytes(output->text);
      expect(text.data() >= packet.begin() && text.data() + text.size() <= packet.end(), "output is not in its packet");
    }
  } catch (const kj::Exception&) {       // NOLINT(bugprone-empty-catch): these two are how it refuses.
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace bulkhead::testing
