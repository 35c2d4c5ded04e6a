// The messages that a context takes from another, through our reader and V8's. The input picks a sound clone,
// damages it, and splices bytes of its own into it. V8 is not instrumented: ASan sees only its calls of the C library.
#include "ipc/ports/ports.h"
#include "js-api/clone/reader.h"
#include "js-api/clone/writer.h"
#include "tests/fuzz/fuzz.h"
#include "worker/engine/engine.h"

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

/** A process with no supervisor, and no limit. */
class Alone final : public js::Surroundings {
 public:
  ~Alone() noexcept override = default;

  ipc::Link& link() override { return link_; }
  ipc::Ports& ports() override { return ports_; }
  ipc::MemoryTable& sharedMemory() override { return memory_; }
  ipc::Vitals& vitals() override { return *reinterpret_cast<ipc::Vitals*>(vitals_.bytes().data()); }
  uv_loop_s& loop() override { std::abort(); }
  void markBusy() override {}
  void print(ipc::Stream /*stream*/, std::string_view /*text*/) override { std::abort(); }
  [[noreturn]] void exit(int /*code*/, std::string_view /*error*/) override { std::abort(); }
  void charge(size_t /*bytes*/) override {}
  void refund(size_t /*bytes*/) override {}
  void collectGarbage() override {}
  void serveRequests() override {}

 private:
  ipc::Mapping vitals_ = ipc::Mapping::anonymous(sizeof(ipc::Vitals));
  ipc::Link link_{nullptr, vitals()};
  ipc::MemoryTable memory_{link_, [](size_t /*bytes*/) {}};
  ipc::Ports ports_{link_, memory_};
};

js::Realm& startRealm() {
  js::Realm& realm = (new Engine)->realm();
  realm.attach(*new Alone);
  return realm;
}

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
    clones.emplace_back(asText(writer.pack(0)));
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

/** LeakSanitizer cannot see the pointers in V8's heap, and V8 compares the addresses of locals with the stack's. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char* __asan_default_options() { return "detect_leaks=0:detect_stack_use_after_return=0"; }
