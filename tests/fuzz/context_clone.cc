// The messages that a context takes from another, through our reader and V8's. The input picks a sound clone,
// damages it, and splices bytes of its own into it.
#include "js-api/clone/reader.h"
#include "js-api/clone/writer.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/lone_realm.h"

namespace bulkhead::testing {
namespace {

/** Each is a value and the buffers that it transfers. */
constexpr const char* kSamples = R"js(
  const cycle = { list: [1, , 3] };
  cycle.self = cycle;
  const moved = new ArrayBuffer(8);
  const resizable = new ArrayBuffer(8, { maxByteLength: 64 });
  [
    [undefined],
    [[null, true, -1, 1.5, 2n ** 70n, "latin\xe9", "wide\u20ac", new Date(0)]],
    [Array.from({ length: 12 }, (_, id) => ({ id, name: "row", 7: [id] }))],
    [[new Map([[1, { a: 1 }]]), new Set(["a"]), new Uint16Array(3), new DataView(new ArrayBuffer(4), 1)]],
    [[cycle, /a+/giu, Object(1n), Object("a"), new RangeError("a", { cause: 1 })]],
    [[new Uint8Array(moved), new Float32Array(resizable)], [moved, resizable]],
    [new WebAssembly.Module(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0))],
    [new DOMException("a", "AbortError")],
    [[new Blob(["a"], { type: "a/b" }), new File(["a"], "name")]],
    [new QuotaExceededError("a", { quota: 1, requested: 2 })],
  ])js";

std::vector<std::string> writeSamples(js::Realm& realm) {
  const auto context = realm.context();
  const auto itemOf = [&](js::Value list, uint32_t index) {
    return list.As<v8::Array>()->Get(context, index).ToLocalChecked();
  };
  const auto script = v8::Script::Compile(context, js::toJs(realm.isolate(), kSamples)).ToLocalChecked();
  const auto samples = script->Run(context).ToLocalChecked().As<v8::Array>();
  std::vector<std::string> clones;
  for (uint32_t i = 0; i < samples->Length(); i++) {
    js::clone::StructuredWriter writer(realm, itemOf(itemOf(samples, i), 1), v8::Undefined(realm.isolate()));
    expect(writer.write(itemOf(itemOf(samples, i), 0)), "a sample cannot be cloned");
    std::string& clone = clones.emplace_back();
    writer.pack(0).forEach([&](Bytes part) { clone += asText(part); });
  }
  return clones;
}

}  // namespace

void fuzz(Input& input) {
  static js::Realm& realm = startRealm();
  const v8::HandleScope scope(realm.isolate());
  static const std::vector<std::string> kClones = writeSamples(realm);

  const std::string& sound = kClones[input.ConsumeIntegralInRange<size_t>(0, kClones.size() - 1)];
  std::string bytes = sound;
  damage(input, {reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()});
  const auto at = input.ConsumeIntegralInRange<size_t>(0, bytes.size());
  const auto cut = input.ConsumeIntegralInRange<size_t>(0, bytes.size() - at);
  const bool isVolatile = input.ConsumeBool();
  if (input.ConsumeBool()) bytes.replace(at, cut, input.ConsumeRemainingBytesAsString());

  const v8::TryCatch refusal(realm.isolate());
  // Of an exact size and on the heap, so that ASan sees a step past either end.
  ipc::Message message{
      .clone = kj::heapArray(asBytes(bytes).data(), bytes.size()), .attachments = {}, .isVolatile = isVolatile};
  js::Value value;
  if (!js::clone::StructuredReader(realm).read(message).ToLocal(&value))
    return expect(bytes != sound, "a sound clone is refused");
  // Writing visits every part of what was made.
  const js::Value none = v8::Undefined(realm.isolate());
  js::clone::StructuredWriter(realm, none, none).write(value);
}

}  // namespace bulkhead::testing
